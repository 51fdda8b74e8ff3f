package cli

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"github.com/standdown/standdown/internal/cluster/audit"
	"github.com/standdown/standdown/internal/cluster/gitops"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/cluster/probe"
)

// probeInterval spares the guard a probe for every refresh of a watch.
const probeInterval = 15 * time.Second

// statusReader gathers the facts of an audit.
type statusReader struct {
	audit.Facts
	config   *rest.Config
	cluster  *live.Cluster
	selector labels.Selector
	// home is the namespace of the flags or the context, also with --all-namespaces.
	home     string
	probedAt time.Time
}

func (c *statusCommand) newReader() (r *statusReader, err error) {
	r = &statusReader{}
	if r.selector, err = labels.Parse(c.selector); err != nil {
		return nil, fmt.Errorf("--selector: %w", err)
	}
	if r.config, r.home, err = c.kube.config(); err != nil {
		return nil, err
	}
	if !c.allNamespaces {
		r.Namespace = r.home
	}
	r.Selected, r.Commands = !r.selector.Empty(), pasteLike(c.Command)
	r.cluster, err = live.Connect(r.config)
	return r, err
}

func (r *statusReader) read(ctx context.Context) (err error) {
	if r.Snapshots, err = r.cluster.Survey(ctx, r.Namespace, r.selector, audit.LeftAtZero); err != nil {
		return err
	}
	r.ArgoCD = r.cluster.ObserveArgoCD(ctx, r.Snapshots...)
	if time.Since(r.probedAt) < probeInterval {
		return nil
	}
	r.probedAt = time.Now()
	if survey, err := probe.Look(ctx, r.config, r.Namespace); err == nil {
		r.Guard, r.Controller = asProtector(survey.Guard), asProtector(survey.Controller)
	} else {
		// The pairs are worth showing without it.
		r.Guard = func(metav1.Object) audit.Protector { return audit.Protector{Detail: "Could not " + err.Error() + "."} }
		r.Controller = func(metav1.Object) audit.Protector { return audit.Protector{} }
	}
	return nil
}

func (r *statusReader) guardNote() string {
	return r.Guard(&metav1.ObjectMeta{Namespace: r.home}).GuardNote()
}

func asProtector(find func(metav1.Object) probe.Finding) func(metav1.Object) audit.Protector {
	return func(d metav1.Object) audit.Protector {
		found := find(d)
		p := audit.Protector{Active: gitops.No, Detail: found.Detail}
		switch found.State {
		case probe.Active:
			p.Active = gitops.Yes
		case probe.Unknown:
			p.Active = gitops.Unknown
		}
		return p
	}
}

package cli

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"github.com/standdown/standdown/internal/cluster/audit"
	"github.com/standdown/standdown/internal/cluster/gitops"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/cluster/paste"
	"github.com/standdown/standdown/internal/cluster/probe"
)

// probeInterval spares the guard a probe for every refresh of a watch.
const probeInterval = 15 * time.Second

// statusReader audits one cluster.
type statusReader struct {
	facts    audit.Facts
	config   *rest.Config
	cluster  *live.Cluster
	selector labels.Selector
	// home is the namespace of the flags or the context, also with --all-namespaces.
	home        string
	ignoreScope bool
	probedAt    time.Time
}

func (c *statusCommand) newReader(kube *kubeFlags, selector labels.Selector, commands paste.Commands) (*statusReader, error) {
	config, home, err := kube.config()
	if err != nil {
		return nil, err
	}
	r := &statusReader{config: config, home: home, selector: selector, ignoreScope: c.ignoreScope}
	r.facts = audit.Facts{Selected: !selector.Empty(), Commands: commands}
	if !c.allNamespaces {
		r.facts.Namespace = home
	}
	r.cluster, err = live.Connect(config)
	return r, err
}

func (r *statusReader) read(ctx context.Context) (audit.Audit, error) {
	f, start := &r.facts, time.Now()
	snapshots, err := r.cluster.Survey(ctx, f.Namespace, r.selector, audit.LeftWithoutPods)
	if err != nil {
		return audit.Audit{}, err
	}
	f.Snapshots = snapshots
	f.ArgoCD = r.cluster.ObserveArgoCD(ctx, snapshots...)
	f.Neighbours = r.cluster.ObserveNeighbours(ctx, f.Namespace, snapshots)
	if time.Since(r.probedAt) >= probeInterval {
		r.probedAt = time.Now()
		f.Coverage = r.readCoverage(ctx)
	}
	a := audit.New(*f, start)
	if !slices.ContainsFunc(a.Pairs, func(p audit.Pair) bool { return p.Would != nil }) {
		return a, nil
	}
	// Events are listed only if a pair is in a mode that has the guard write them.
	f.Observed, err = r.cluster.ObservedEvents(ctx, f.Namespace)
	a = audit.New(*f, start)
	if err != nil {
		a.Notes = append(a.Notes, "What the guard has observed is unknown: "+err.Error()+".")
	}
	return a, nil
}

func (r *statusReader) readCoverage(ctx context.Context) func(metav1.Object) audit.Coverage {
	survey, err := probe.Look(ctx, r.config, r.facts.Namespace)
	if err != nil {
		// The pairs are worth showing without it.
		return func(metav1.Object) audit.Coverage {
			return audit.Coverage{Guard: audit.Protector{Detail: "Could not " + err.Error() + "."}}
		}
	}
	return func(d metav1.Object) audit.Coverage {
		c := audit.Coverage{Guard: asProtector(survey, survey.Guard(d)), Controller: asProtector(survey, survey.Controller(d))}
		install, leftOut := survey.LeftOutBy(d)
		if leftOut && !r.ignoreScope {
			c.LeftOutBy = asInstall(survey, install)
		}
		return c
	}
}

// noPairs is what to say if there are none.
func (r *statusReader) noPairs() string {
	where := "any namespace"
	if r.facts.Namespace != "" {
		where = "namespace " + r.facts.Namespace
	}
	return "No pairs found in " + where + ". " + r.facts.Coverage(&metav1.ObjectMeta{Namespace: r.home}).Note(r.facts.Commands)
}

func asProtector(survey *probe.Survey, found probe.Finding) audit.Protector {
	p := audit.Protector{Active: gitops.No, Detail: found.Detail, Mode: found.Mode, Install: asInstall(survey, found.Install)}
	switch found.State {
	case probe.Active:
		p.Active = gitops.Yes
	case probe.Unknown:
		p.Active = gitops.Unknown
	}
	return p
}

func asInstall(survey *probe.Survey, i probe.Install) audit.Install {
	return audit.Install{Home: i.Home, Pause: i.Scope.Pause, DryRun: i.Scope.DryRun, IgnoresModeLabel: !survey.ReadsNamespaces(i)}
}

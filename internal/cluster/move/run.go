// Package move carries out handover and handback: it reads a pair, decides on one step, writes it, and
// starts again. Only run.go touches the cluster. All that it needs to resume is on the live objects.
package move

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/gitops"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/cluster/paste"
	"github.com/standdown/standdown/internal/pair"
)

// Options describe a move.
type Options struct {
	Direction pair.Direction
	// Replicas is the number of pods wanted in all, or 0 for the default.
	Replicas int32
	// A percentage among these is one of Replicas.
	Partition, MaxSurge, MaxUnavailable intstr.IntOrString
	ReleaseServices, DryRun             bool
	// Commands spells the commands that messages suggest.
	Commands paste.Commands
}

// Listener is told how a move goes.
type Listener interface {
	// Warn tells, before anything changes, of what could spoil the move.
	Warn(text string)
	// Did tells of a change, or of one that a dry run would make.
	Did(text string)
	// Waiting tells where the pools stand, and what the next step waits for.
	Waiting(pools []Pool, reason string)
}

type mover struct {
	Options
	cluster  *live.Cluster
	key      client.ObjectKey
	listener Listener

	// progress is nil until the move has begun, and argo until it has been read.
	progress *progress
	argo     *gitops.ArgoCD
	// pools are as they were last seen.
	pools  []Pool
	warned bool
}

// Run moves capacity until the move has ended, cannot go on, or the context ends.
func Run(ctx context.Context, cluster *live.Cluster, key client.ObjectKey, o Options, listener Listener) error {
	m := &mover{Options: o, cluster: cluster, key: key, listener: listener}
	waitFor := "the API server"
	for {
		var d decision
		err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
			d, err = m.turn(ctx)
			return err
		})
		switch {
		case err == nil && d.done:
			return nil
		case errors.As(err, &stop{}), live.Refusal(err), apierrors.IsNotFound(err):
			return err
		case ctx.Err() != nil:
			// The Sleep below ends at once, and the error says where the move stands.
		case err == nil && d.waitFor == "":
			continue
		case err == nil:
			waitFor = d.waitFor
		case apierrors.IsConflict(err):
			waitFor = "other writers to pause"
		case m.pools == nil || m.DryRun:
			// Nothing has been written, so there is no move to see through.
			return err
		default:
			m.beginAgain()
			waitFor = fmt.Sprintf("the API server (%v)", err)
		}
		if ctx.Err() == nil {
			listener.Waiting(m.pools, waitFor)
		}
		if !live.Sleep(ctx, live.PollInterval/2) {
			return fmt.Errorf("%w while waiting for %s; %s; %s", context.Cause(ctx), waitFor, Describe(m.pools), m.progress.howToResume())
		}
	}
}

// beginAgain drops the progress. A write that got no answer may have been made, and must not be taken for another writer's.
func (m *mover) beginAgain() {
	if m.progress != nil {
		m.Replicas, m.progress = m.progress.goal.Total, nil
	}
}

func (m *mover) turn(ctx context.Context) (decision, error) {
	w, err := m.cluster.ObserveWorkload(ctx, m.key, m.Direction == pair.Handback)
	if err != nil {
		return decision{}, err
	}
	if m.argo == nil {
		m.argo = new(m.cluster.ObserveArgoCD(ctx, w.Snapshot))
	}
	l := newLayout(w, *m.argo, m.Direction)
	m.pools = l.pools()
	d, err := m.decide(l, m.progress, time.Now())
	if err != nil {
		return d, err
	}
	return d, m.apply(ctx, l, d)
}

// apply makes a decision's writes, each of which fails if its object has changed since it was read.
func (m *mover) apply(ctx context.Context, l layout, d decision) error {
	if !m.warned && len(d.warnings) > 0 {
		m.warned = true
		for _, warning := range d.warnings {
			m.listener.Warn(warning)
		}
	}
	if err := m.cluster.WriteConditions(ctx, l.Deployment, d.conditions); err != nil {
		return err
	}
	if d.strategy != nil {
		// Printed first, so that no interruption loses the old strategy.
		m.listener.Did(d.strategy.text)
		if err := m.cluster.ReplaceStrategy(ctx, d.strategy.rollout, json.RawMessage(plainStrategy)); err != nil {
			return err
		}
		m.progress.replaced[d.strategy.rollout.UID] = true
	}
	for _, s := range d.scales {
		if err := m.scale(ctx, l, s); err != nil {
			return err
		}
	}
	// The hold takes a new total last, so that a resize that is cut short is made again.
	if d.setHold != nil || d.removeHold {
		if err := m.cluster.SetHold(ctx, l.Deployment, d.setHold); err != nil {
			return err
		}
	}
	if d.progress != nil {
		m.progress = d.progress
	}
	for _, line := range d.lines {
		m.listener.Did(line)
	}
	return nil
}

func (m *mover) scale(ctx context.Context, l layout, s scale) (err error) {
	switch {
	case s.rollout != nil:
		err = m.cluster.ScaleRollout(ctx, s.rollout, s.to)
	case m.Direction == pair.Handback:
		l.Deployment.ResourceVersion, err = m.cluster.ScaleForGit(ctx, l.Deployment, s.to)
	default:
		l.Deployment.ResourceVersion, err = m.cluster.ScaleDeployment(ctx, l.Deployment, s.to)
	}
	if err != nil {
		return err
	}
	m.progress.sizes[s.uid] = s.to
	m.listener.Did(describeScales([]scale{s}))
	return nil
}

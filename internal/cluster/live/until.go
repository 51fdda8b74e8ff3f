package live

import (
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/core"
)

// PollInterval is how often a caller with no watch looks again.
const PollInterval = 500 * time.Millisecond

// FreshStatusWait is how long one pass waits for Argo Rollouts to catch up.
const FreshStatusWait = 15 * time.Second

// Once makes one pass over each of the named Deployments, waiting a little for a fresh status.
func (c *Cluster) Once(ctx context.Context, namespace string, names []string, p Pass) []Outcome {
	deadline := time.Now().Add(FreshStatusWait)
	return c.Until(ctx, namespace, names, p, func(o Outcome) bool {
		return o.Reason != core.StatusStale || time.Now().After(deadline)
	})
}

// Until makes passes over each of the named Deployments until done accepts its latest outcome, or
// the context ends. It returns those outcomes in the order of the names.
func (c *Cluster) Until(ctx context.Context, namespace string, names []string, p Pass, done func(Outcome) bool) []Outcome {
	pending := make([]*attempt, len(names))
	outcomes := make([]Outcome, len(names))
	for i, name := range names {
		pending[i] = &attempt{key: client.ObjectKey{Namespace: namespace, Name: name}, outcome: &outcomes[i]}
	}
	for {
		c.round(ctx, namespace, pending, p)
		pending = slices.DeleteFunc(pending, func(a *attempt) bool { return done(*a.outcome) })
		if len(pending) == 0 || !Sleep(ctx, PollInterval) {
			return outcomes
		}
	}
}

type attempt struct {
	key       client.ObjectKey
	outcome   *Outcome
	notBefore time.Time
}

// round lists what surrounds the Deployments once, however many they are.
func (c *Cluster) round(ctx context.Context, namespace string, attempts []*attempt, p Pass) {
	read := map[*attempt]*appsv1.Deployment{}
	for _, a := range attempts {
		if time.Now().Before(a.notBefore) {
			continue
		}
		if d, err := c.Deployment(ctx, a.key); err != nil {
			*a.outcome = Outcome{Err: err}
		} else {
			read[a] = d
		}
	}
	if len(read) == 0 {
		return
	}
	around, err := c.surroundings(ctx, namespace)
	for a, d := range read {
		if err != nil {
			*a.outcome = Outcome{Snapshot: core.Snapshot{Deployment: d}, Err: err}
			continue
		}
		*a.outcome = c.Run(ctx, around.snapshot(d), p)
		if a.outcome.Reason == core.WriteRefused || a.outcome.Reason == core.PolicyRefuses {
			a.notBefore = time.Now().Add(RetryInterval)
		}
	}
}

// Sleep waits, and reports whether the context outlasted the wait.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

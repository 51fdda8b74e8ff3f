package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// RetryInterval is the time between tries of a refused write. It is fixed: with back-off, a surplus
// would outlast the end of its block by minutes.
const RetryInterval = 5 * time.Second

// onConflict bounds how often one call starts over. A Deployment's status changes with every pod, so
// a few conflicts in a row are ordinary.
var onConflict = wait.Backoff{Steps: 10, Duration: 5 * time.Millisecond, Jitter: 1}

// Pass is one round of observe, decide and apply.
type Pass struct {
	core.Policy
	// DryRun stops after the decision.
	DryRun bool
	// Memory, if set, learns of drains and tells which were undone.
	Memory *core.Memory
}

// Outcome is what a pass saw and did.
type Outcome struct {
	// Snapshot has no Deployment if none could be read.
	core.Snapshot
	core.Decision
	// Scaled says that the decision's count was written.
	Scaled bool
	// Err says that standdown could not do its job. A refusal is a decision, and no error.
	Err error
}

// Missing reports whether the Deployment does not exist.
func (o Outcome) Missing() bool { return apierrors.IsNotFound(o.Err) }

// Summary says in one line what was done, or why not.
func (o Outcome) Summary() string {
	var line string
	switch {
	case o.Missing():
		return "no such Deployment"
	case o.Reason == "":
		return o.Err.Error()
	case o.Scaled:
		line = fmt.Sprintf("scaled from %d to %d", o.Replicas(), *o.Scale)
	case o.Scale != nil && o.Err != nil:
		return o.Err.Error()
	case o.Scale != nil:
		line = fmt.Sprintf("would scale from %d to %d", o.Replicas(), *o.Scale)
	default:
		line = fmt.Sprintf("left at %d", o.Replicas())
	}
	line = fmt.Sprintf("%s (%s): %s", line, o.Reason, o.Explain())
	if o.Err != nil {
		line += "; " + o.Err.Error()
	}
	return line
}

// Run decides on a snapshot, which may be old, and changes the count at most once. After a conflict
// it reads and decides again.
func (c *Cluster) Run(ctx context.Context, s core.Snapshot, p Pass) Outcome {
	o := p.decide(s)
	if p.DryRun {
		return o
	}
	// A cache may lag, and no write of the count or of a ReplicaSet may rest on that.
	stale := o.Writes() || o.Urgent
	// The last error is the outcome's.
	_ = retry.RetryOnConflict(onConflict, func() error {
		if stale {
			o = c.decideAfresh(ctx, s, p)
		}
		stale = true
		if o.Err != nil || (p.Follower && !o.Urgent) {
			return o.Err
		}
		o = c.apply(ctx, o, p)
		if o.Scaled {
			return nil
		}
		return o.Err
	})
	return o
}

// decideAfresh reads the pair again, and then whatever else its decision turns out to rest on.
func (c *Cluster) decideAfresh(ctx context.Context, old core.Snapshot, p Pass) Outcome {
	s, err := c.Reread(ctx, old)
	if err != nil {
		return Outcome{Snapshot: old, Err: err}
	}
	if p.Guarded && s.DependsOnSyncOptions(p.Policy, time.Now()) {
		s.SyncSentGitsCount = c.syncSentGitsCount(ctx, s.Deployment)
	}
	o := p.decide(s)
	if o.Urgent && p.Guarded {
		s, err = c.readPods(ctx, s)
		if err != nil {
			return Outcome{Snapshot: old, Err: err}
		}
		o = p.decide(s)
	}
	if o.Lowers(s) {
		s.PolicyRefusal = c.PolicyRefusal(ctx, s.Deployment, *o.Scale, s.Replicas())
		o = p.decide(s)
	}
	return o
}

func (p Pass) decide(s core.Snapshot) Outcome {
	now := time.Now()
	if p.Memory != nil {
		s.Undone = p.Memory.Observe(s.Deployment, now)
	}
	return Outcome{Snapshot: s, Decision: core.Decide(s, p.Policy, now)}
}

func (c *Cluster) apply(ctx context.Context, o Outcome, p Pass) Outcome {
	// The pods change hands first, so that a restore finds them the Deployment's. It goes on without them.
	handOverErr := c.handOverAll(ctx, o)
	written := *o.Deployment
	if o.Writes() {
		to := *cmp.Or(o.Scale, o.Deployment.Spec.Replicas)
		version, err := c.scale(ctx, o.Deployment, to, cmp.Or(o.Owner, pair.FieldManager))
		switch {
		case err == nil:
			o.Scaled, written.ResourceVersion = o.Scale != nil, version
		case Refusal(err) && o.Scale != nil:
			o.Decision = o.Refused(o.Snapshot, errors.Unwrap(err))
		default:
			o.Err = err
			return o
		}
	}
	if o.Scaled && (o.Reason == core.Drained || o.Reason == core.Stepping) && p.Memory != nil {
		p.Memory.Drained(o.Deployment, *o.Scale)
	}
	o.Err = c.record(ctx, o, &written)
	// Only the replica whose record was accepted goes on, so that two never each let a pod go.
	if !apierrors.IsConflict(o.Err) {
		o.Err = errors.Join(o.Err, handOverErr, c.carryOut(ctx, o))
	}
	return o
}

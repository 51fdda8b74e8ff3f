package live

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	autoscalingapply "k8s.io/client-go/applyconfigurations/autoscaling/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/core"
)

// RetryInterval is the time between tries of a refused write. It is fixed: with back-off, a surplus
// would outlast the end of its block by minutes.
const RetryInterval = 5 * time.Second

// conflictTries bounds how often one call starts over. A Deployment's status changes with every
// pod, so a few conflicts in a row are ordinary.
const conflictTries = 10

// Pass is one turn of observe, decide and apply.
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
	for try := 1; ; try++ {
		// A cache may lag, and no drain may rest on that.
		if o.Scale != nil || try > 1 {
			current, err := c.reread(ctx, s)
			if err != nil {
				return Outcome{Snapshot: s, Err: err}
			}
			o = p.decide(current)
		}
		o = c.apply(ctx, o, p.Memory)
		if o.Scaled || !apierrors.IsConflict(o.Err) || try == conflictTries {
			return o
		}
	}
}

func (p Pass) decide(s core.Snapshot) Outcome {
	now := time.Now()
	if p.Memory != nil {
		s.Undone = p.Memory.Observe(s.Deployment, now)
	}
	return Outcome{Snapshot: s, Decision: core.Decide(s, p.Policy, now)}
}

func (c *Cluster) apply(ctx context.Context, o Outcome, memory *core.Memory) Outcome {
	written := *o.Deployment
	if o.Scale != nil {
		version, err := c.ScaleDeployment(ctx, o.Deployment, *o.Scale)
		switch {
		case err == nil:
			o.Scaled, written.ResourceVersion = true, version
		case Refusal(err):
			o.Decision = core.Refused(o.Snapshot, *o.Scale, errors.Unwrap(err))
		default:
			o.Err = err
			return o
		}
	}
	if o.Scaled && o.Reason == core.Drained && memory != nil {
		memory.Drained(o.Deployment)
	}
	o.Err = c.record(ctx, o, &written)
	return o
}

// ScaleDeployment writes the count if the Deployment is still as seen, and returns its new resourceVersion.
func (c *Cluster) ScaleDeployment(ctx context.Context, seen *appsv1.Deployment, replicas int32) (string, error) {
	// An update to 0 leaves the field with no owner, and the API server then stops recording who
	// scales it. An apply owns the 0, so whoever raises the count next can be named.
	applied := autoscalingapply.Scale().WithNamespace(seen.Namespace).WithName(seen.Name).WithResourceVersion(seen.ResourceVersion).
		WithSpec(autoscalingapply.ScaleSpec().WithReplicas(replicas))
	scale := &autoscalingv1.Scale{}
	if err := c.client.SubResource("scale").Patch(ctx, named(seen), jsonPatch{types.ApplyPatchType, applied}, client.WithSubResourceBody(scale), client.ForceOwnership); err != nil {
		return "", fmt.Errorf("scale Deployment %s: %w", client.ObjectKeyFromObject(seen), err)
	}
	return scale.ResourceVersion, nil
}

// named returns an empty Deployment of the same name, for a client to decode its answer into.
func named(d *appsv1.Deployment) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name}}
}

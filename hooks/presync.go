package hooks

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
)

const (
	// answerWait is how long the API server may fail to answer one claim.
	answerWait = 20 * time.Second
	// refusalWait gives a Role that was created a moment ago time to take effect.
	refusalWait = 3 * time.Second
	// drainWait bounds the drain, which the sync can do without and which must not outlast the Job.
	drainWait = live.FreshStatusWait + 5*time.Second
)

// PreSync claims each Deployment's count, so that the apply that follows cannot reset it, and then
// drains those that are ready for it. If any result is Unsafe, it scales nothing. If the API server does
// not answer for a Deployment that the sync could shrink, the results end with that one.
func PreSync(ctx context.Context, config *rest.Config, o Options) ([]Result, error) {
	cluster, err := live.Connect(config)
	if err != nil {
		return nil, err
	}
	argo, err := newArgoWrites(config, o.Namespace)
	if err != nil {
		return nil, err
	}
	// The Job is read only after a claim has worked, which shows that the Role is in force.
	method := sync.OnceValue(func() syncMethod { return argo.method(ctx, o.Job) })

	results := make([]Result, len(o.Deployments))
	var present []string
	// Only the first claim that fails is tried again: what refuses or ignores it is likely to do so to the rest.
	retry := true
	for i, name := range o.Deployments {
		mark := slices.Contains(o.Marked, name)
		claimed, err := claim(ctx, cluster, client.ObjectKey{Namespace: o.Namespace, Name: name}, mark, retry)
		results[i] = judge(name, claimed, err, mark, method)
		if apierrors.IsNotFound(err) {
			continue
		}
		present = append(present, name)
		retry = retry && err == nil
		if results[i].Unsafe && results[i].Reason == Failed {
			return results[:i+1], nil
		}
		if mark && err == nil {
			if err := argo.giveMark(ctx, name); err != nil {
				results[i].Summary += fmt.Sprintf("; its mark label may outlast its Rollout (%v)", err)
			}
		}
	}
	if slices.ContainsFunc(results, func(r Result) bool { return r.Unsafe }) {
		return results, nil
	}

	for i, outcome := range drain(ctx, cluster, o.Namespace, present) {
		r := &results[slices.Index(o.Deployments, present[i])]
		r.Summary += "; " + outcome.Summary()
		r.Reason = reasonOf(outcome)
	}
	return results, nil
}

func claim(ctx context.Context, cluster *live.Cluster, key client.ObjectKey, mark, retry bool) (live.Claimed, error) {
	ctx, cancel := context.WithTimeout(ctx, answerWait)
	defer cancel()
	start := time.Now()
	for {
		claimed, err := cluster.Claim(ctx, key, mark)
		settled := err == nil || apierrors.IsNotFound(err) || (live.Refusal(err) && time.Since(start) > refusalWait)
		if settled || !retry || !live.Sleep(ctx, live.PollInterval) {
			return claimed, err
		}
	}
}

// drain waits a little for a fresh status, since the claim has just raised the Deployment's
// generation. It does not keep the commit that mends a Rollout waiting for that Rollout.
func drain(ctx context.Context, cluster *live.Cluster, namespace string, names []string) []live.Outcome {
	ctx, cancel := context.WithTimeout(ctx, drainWait)
	defer cancel()
	deadline := time.Now().Add(live.FreshStatusWait)
	return cluster.Until(ctx, namespace, names, live.Pass{}, func(o live.Outcome) bool {
		return o.Reason != core.StatusStale || needsCommit(o) || time.Now().After(deadline)
	})
}

// judge fails a sync only when its apply could shrink a serving Deployment.
func judge(name string, claimed live.Claimed, err error, mark bool, method func() syncMethod) Result {
	d := claimed.Deployment
	atRisk := d == nil || core.CouldShrink(d, mark)
	r := Result{Deployment: name, Reason: Failed}
	if live.Refusal(err) {
		r.Reason = ClaimRefused
	}
	switch {
	case apierrors.IsNotFound(err):
		r.Reason, r.Summary = Missing, "does not exist yet, so there is nothing to claim"
	case err != nil && !atRisk:
		r.Summary = fmt.Sprintf("not claimed, but this sync cannot shrink it (%v)", err)
	case live.Refusal(err):
		r.Unsafe = true
		r.Summary = fmt.Sprintf("the claim was refused, so this sync could reset the count to 1: %v; "+
			"check that the hook's Role was synced and that no admission policy refuses it a patch of the Deployment, then sync again", err)
	case err != nil:
		r.Unsafe = true
		r.Summary = fmt.Sprintf("the API server did not answer, so this sync could reset the count to 1: %v; "+
			"check that the hook's pod can reach it, then sync again", err)
	case atRisk && !mark && method().replaces(d):
		r.Reason, r.Unsafe = SyncsByReplace, true
		r.Summary = fmt.Sprintf("this app syncs by replace, which would reset the count from %d to 1 whoever owns it; "+
			"take Replace=true off the Application and sync once with mode=mark (or `standdown/mode: mark`), which keeps the count, "+
			"or keep Replace=true with mode=mark and hooks=never and run the controller", *d.Spec.Replicas)
	default:
		r.Reason, r.Summary = Claimed, claimed.Summary()
	}
	return r
}

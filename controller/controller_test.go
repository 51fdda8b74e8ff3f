package controller

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
)

func TestWhenAPairIsLookedAtAgain(t *testing.T) {
	now := time.Now()
	for name, c := range map[string]struct {
		decision core.Decision
		err      error
		want     time.Duration
	}{
		"settled":                {decision: core.Decision{Reason: core.Drained}},
		"waiting for pods":       {decision: core.Decision{Reason: core.RolloutNotHealthy}},
		"a Warning lasts":        {decision: core.Decision{Reason: core.Orphaned}, want: live.RepeatAfter + time.Second},
		"and outlasts its event": {decision: core.Decision{Events: []core.Event{{Warning: true}}, Due: now.Add(time.Hour)}, want: live.RepeatAfter + time.Second},
		"blocked":                {decision: core.Decision{Reason: core.WriteRefused}, want: live.RetryInterval},
		"failed":                 {decision: core.Decision{Reason: core.Stepping, Due: now.Add(time.Hour)}, err: errors.New("500"), want: live.RetryInterval},
		"a step to come":         {decision: core.Decision{Reason: core.Stepping, Due: now.Add(time.Minute)}, want: time.Minute},
		"a step is overdue":      {decision: core.Decision{Reason: core.Stepping, Due: now.Add(-time.Minute)}, want: time.Second},
	} {
		if got := nextPassIn(live.Outcome{Decision: c.decision, Err: c.err}, now); got != c.want {
			t.Errorf("%s: after %s, want %s", name, got, c.want)
		}
	}
}

func TestAStaleStatusIsPutOffOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var h history
		for i, c := range []struct {
			reason core.Reason
			want   time.Duration
		}{
			{core.StatusStale, staleStatusDelay},
			{core.StatusStale, staleStatusDelay / 2},
			{core.StatusStale, 0},
			{core.Drained, 0},
			{core.StatusStale, staleStatusDelay},
		} {
			if got := h.delayFor(c.reason); got != c.want {
				t.Errorf("pass %d waits %s, want %s", i, got, c.want)
			}
			time.Sleep(staleStatusDelay / 2)
		}
	})
}

func TestWhichChangesCauseAPass(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*appsv1.Deployment)
		want   bool
	}{
		"only the version": {func(*appsv1.Deployment) {}, false},
		"a refusal's text": {func(d *appsv1.Deployment) {
			d.Status.Conditions[0].Message, d.Status.Conditions[0].LastUpdateTime = "request 2", metav1.Now()
		}, false},
		"another reason": {func(d *appsv1.Deployment) { d.Status.Conditions[0].Reason = string(core.Contested) }, true},
		"the count":      {func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(0)) }, true},
		"a pod is ready": {func(d *appsv1.Deployment) { d.Status.AvailableReplicas++ }, true},
	} {
		old := &appsv1.Deployment{Status: appsv1.DeploymentStatus{Conditions: []appsv1.DeploymentCondition{{Reason: string(core.WriteRefused), Message: "request 1"}}}}
		changed := old.DeepCopy()
		changed.ResourceVersion = "2"
		c.change(changed)
		if got := matters(event.UpdateEvent{ObjectOld: old, ObjectNew: changed}); got != c.want {
			t.Errorf("%s: %t, want %t", name, got, c.want)
		}
		if old.Status.Conditions[0].Message != "request 1" {
			t.Errorf("%s: the cached object was changed", name)
		}
	}
}

func TestControllersShareALeaseOnlyIfTheySeeTheSame(t *testing.T) {
	name := func(o Options) string {
		s, err := o.scope()
		if err != nil {
			t.Fatal(err)
		}
		o.LeaseNamespace = "standdown"
		return leaseName(o, s.Deployments())
	}
	// During an upgrade, the old pod and the new one must agree on this name.
	if got := name(Options{}); got != "standdown" {
		t.Errorf("the usual lease is %s", got)
	}
	for _, c := range []struct {
		a, b Options
		same bool
	}{
		{Options{}, Options{Namespace: "standdown"}, true},
		{Options{Selector: "a=1,b=2"}, Options{Selector: "b = 2, a = 1"}, true},
		{Options{}, Options{Namespace: "shop"}, false},
		{Options{Selector: "a=1"}, Options{Selector: "a=2"}, false},
	} {
		if same := name(c.a) == name(c.b); same != c.same {
			t.Errorf("%+v and %+v share a lease: %t", c.a, c.b, same)
		}
	}
}

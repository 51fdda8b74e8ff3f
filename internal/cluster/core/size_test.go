package core

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/pair"
)

func TestASmallRolloutGetsItsPodsInStepsOrNotAtAll(t *testing.T) {
	small := all(running(15), hpaOnRollout(30, true))
	begun := has(pair.ConditionHandedOver, corev1.ConditionFalse, Stepping, "being handed over to web (uid-web) in steps, now at 10")
	lastStep := func(ago time.Duration) change { return ownedBy(scaledBy(pair.FieldManager, noon.Add(-ago))) }
	formatOne := has(pair.ConditionDrainBlocked, corev1.ConditionTrue, RolloutTooSmall, "15 available pods would be handed to the 5 of Rollout web; raise the Rollout's replicas")
	for name, c := range map[string]struct {
		change change
		policy Policy
		reason Reason
		scale  int32
		says   string
	}{
		"no autoscaler":             {running(15), Policy{}, RolloutTooSmall, untouched, "no autoscaler"},
		"no metrics":                {all(running(15), hpaOnRollout(30, false)), Policy{}, RolloutTooSmall, untouched, "is not active"},
		"at its maximum":            {all(running(15), hpaOnRollout(5, true)), Policy{}, RolloutTooSmall, untouched, "at its maximum"},
		"its maximum is too low":    {all(running(15), hpaOnRollout(14, true)), Policy{}, RolloutTooSmall, untouched, "stops at 14"},
		"an HPA on the Deployment":  {all(small, autoscaled(KindHPA, "Deployment")), Policy{}, RolloutTooSmall, untouched, "still targets"},
		"a quarter of twenty":       {small, Policy{}, Stepping, 10, "due at 2030-01-01T12:02:00Z"},
		"on revision 1":             {all(small, takingOver), Policy{}, Stepping, 10, ""},
		"at least one":              {all(small, running(2), wants(1), status("Healthy", 1)), Policy{}, Stepping, 1, ""},
		"unready pods go first":     {all(small, at(20)), Policy{}, Stepping, 10, ""},
		"not Healthy":               {all(small, takingOver, status("Progressing", 4)), Policy{WhenServing: true}, RolloutNotHealthy, untouched, ""},
		"too soon, with no record":  {all(small, lastStep(time.Minute)), Policy{}, Stepping, untouched, "due at 2030-01-01T12:01:00Z"},
		"a shorter interval":        {all(small, lastStep(time.Minute)), Policy{StepInterval: time.Minute}, Stepping, 10, ""},
		"no longer too small":       {all(small, running(5), begun), Policy{}, Stepping, 3, ""},
		"the last step":             {all(small, running(1), begun), Policy{}, Drained, 0, ""},
		"large enough at its limit": {all(running(5), hpaOnRollout(5, true), begun), Policy{}, Drained, 0, ""},
		"forced":                    {small, Policy{IgnoreSize: true}, Drained, 0, ""},
		"handed over before":        {all(small, wasHandedOver), Policy{}, Drained, 0, ""},
		"blocked in format 1":       {all(small, formatOne), Policy{}, RolloutTooSmall, untouched, "`standdown drain web -n shop`"},
		"the same, by hand":         {all(small, formatOne), Policy{IgnoreContest: true}, Stepping, 10, ""},
	} {
		t.Run(name, func(t *testing.T) {
			d := Decide(doubled(c.change), c.policy, noon)
			if d.Reason != c.reason || scaleOf(d) != c.scale || !strings.Contains(d.Explain(), c.says) {
				t.Errorf("got %s and %d (%s), want %s and %d (%s)", d.Reason, scaleOf(d), d.Explain(), c.reason, c.scale, c.says)
			}
		})
	}
}

func TestAStepThatAnotherWriterUndoesStillDelaysTheNext(t *testing.T) {
	s := doubled(running(15), hpaOnRollout(30, true))
	write(s.Deployment, Conditions(s, Decide(s, Policy{}, noon), s.Deployment, noon))
	ownedBy(owner("argocd-controller", metav1.ManagedFieldsOperationUpdate))(&s)
	if d := Decide(s, Policy{}, noon.Add(time.Minute)); d.Reason != Stepping || d.Scale != nil {
		t.Errorf("got %s and %d", d.Reason, scaleOf(d))
	}
}

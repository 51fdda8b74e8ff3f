package core

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/internal/pair"
)

func TestConditionsAfterAPass(t *testing.T) {
	surplus := func(reason Reason) change {
		return has(pair.ConditionDrained, corev1.ConditionFalse, reason, "as recorded")
	}
	wasDrained := has(pair.ConditionDrained, corev1.ConditionTrue, Drained, "at 0 behind Rollout web")
	foreign := has("Available", corev1.ConditionTrue, "Foreign", "")
	for name, c := range map[string]struct {
		change  change
		policy  Policy
		refused bool
		want    string
	}{
		"a drain":                             {change: all(surplus(WriteRefused), blockedBy(WriteRefused)), want: "Drained=True/Drained/new HandedOver=True/Drained/new"},
		"a drain beside a canary":             {change: status("Paused", 5), policy: Policy{WhenServing: true}, want: "Drained=True/Drained/new"},
		"a first refusal":                     {change: surplus(RolloutNotHealthy), refused: true, want: "DrainBlocked=True/WriteRefused/new Drained=False/WriteRefused/old"},
		"another refusal":                     {change: all(surplus(Contested), blockedBy(Contested)), refused: true, want: "DrainBlocked=True/WriteRefused/old Drained=False/WriteRefused/old"},
		"stale after a scale-up":              {change: all(wasDrained, stale), want: "Drained=False/StatusStale/new"},
		"stale while blocked":                 {change: all(surplus(WriteRefused), blockedBy(WriteRefused), stale), want: "DrainBlocked=True/WriteRefused/old Drained=False/WriteRefused/old"},
		"unhealthy while blocked":             {change: all(surplus(WriteRefused), blockedBy(WriteRefused), status("Paused", 5)), want: "DrainBlocked=True/WriteRefused/old Drained=False/RolloutNotHealthy/old"},
		"held while blocked":                  {change: all(surplus(WriteRefused), blockedBy(WriteRefused), onHold), want: "Drained=False/Held/old"},
		"at 0, but not Healthy":               {change: all(at(0), status("Degraded", 0)), want: "Drained=True/Drained/new"},
		"at 0, Healthy but stale":             {change: all(at(0), stale), want: "Drained=True/Drained/new"},
		"a step of a hand-over":               {change: all(takingOver, status("Progressing", 2)), want: "Drained=False/HandingOver/new HandedOver=False/HandingOver/new"},
		"no step of a hand-over":              {change: all(takingOver, at(2), status("Progressing", 1)), want: "Drained=False/HandingOver/new"},
		"unmanaged":                           {change: all(scaleDown(""), wasDrained, wasHandedOver, blockedBy(Contested)), want: ""},
		"handed over, and not managed yet":    {change: all(scaleDown(""), at(0), wasHandedOver), want: "HandedOver=True/Drained/old"},
		"the Deployment is the service again": {change: all(wasHandedOver, wants(0), status("Healthy", 0)), want: "Drained=False/RolloutEmpty/new"},
		"unpaired":                            {change: all(noRollouts, foreign, wasDrained, wasHandedOver, blockedBy(Contested)), want: "Available=True/Foreign/old"},
		"orphaned":                            {change: all(noRollouts, at(0), wasDrained, wasHandedOver), want: "Drained=True/Orphaned/old HandedOver=True/Drained/old"},
		"raised after its hand-over":          {change: all(wasDrained, wasHandedOver, status("Progressing", 4)), want: "Drained=False/RolloutNotHealthy/new HandedOver=True/Drained/old"},
	} {
		t.Run(name, func(t *testing.T) {
			s := doubled(c.change)
			d := Decide(s, c.policy, noon)
			if c.refused {
				d = d.Refused(s, errors.New("denied"))
			}
			write(s.Deployment, Conditions(s, d, s.Deployment, noon))

			var got []string
			for _, c := range s.Deployment.Status.Conditions {
				age := map[bool]string{true: "new", false: "old"}[c.LastTransitionTime.Time.Equal(noon)]
				got = append(got, fmt.Sprintf("%s=%s/%s/%s", c.Type, c.Status, c.Reason, age))
			}
			if slices.Sort(got); strings.Join(got, " ") != c.want {
				t.Errorf("got %v, want %s", got, c.want)
			}
			if again := Conditions(s, d, s.Deployment, noon.Add(UndoWindow)); !again.Empty() {
				t.Errorf("the same outcome is written again: %+v", again)
			}
		})
	}
}

package core

import (
	"testing"
	"time"

	"github.com/standdown/standdown/internal/pair"
)

// The webhook hands over before the controller notes that the Rollout left, so the pods' deadline passes first.
func TestHandedOverPodsOutlastASuccessorsDeadlineOnlyIfARestoreFollows(t *testing.T) {
	const handed = 10*time.Minute + time.Second
	neverServes := all(status("Progressing", 0), func(s *Snapshot) {
		s.ReplicaSets = []ReplicaSet{{UID: "next", Owner: "uid-web", Replicas: 5}}
	})
	leftAt := func(clock string) change {
		return all(drainedByUs, standby(`"standdown":3,"phase":"Covered","rollouts":[{"name":"old","uid":"uid-old"}],"replicas":5,"left":"2030-01-01T`+clock+`Z"`))
	}
	for name, c := range map[string]struct {
		change change
		kept   bool
	}{
		"the restore is not due yet": {leftAt("11:50:01"), true},
		"the restore is due":         {leftAt("11:50:00"), true},
		"git has the 0":              {all(scaleDown(""), setByManifest(0, time.Hour)), false},
		"it is never restored":       {all(leftAt("11:50:01"), annotated(pair.AnnotationRestore, pair.Never)), false},
	} {
		r := JudgeLowering(doubled(withPods(), neverServes, c.change), handedAgo(handed), 0, guarding, noon)
		if r.Denies() != c.kept {
			t.Errorf("%s: %+v, want kept to be %t", name, r, c.kept)
		}
	}
}

package scene

import (
	"fmt"
	"time"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

// Pair renders a guarded Deployment, and a Rollout with no steps that drains it.
func Pair(deployment, rollout int, tag string) string {
	return Guarded(deployment, tag).YAML() + bed.Rollout{Replicas: rollout, ScaleDown: pair.Progressively, Strategy: "{canary: {}}"}.YAML()
}

// AwaitRecord waits until the controller's record of "web" is as wanted, and returns it.
func (s *Scene) AwaitRecord(wanted func(core.Standby) bool) (record core.Standby) {
	s.T.Helper()
	s.Await(func() error {
		if record, _ = core.StandbyOf(s.Deployment(Web)); !wanted(record) {
			return fmt.Errorf("the record is %+v", record)
		}
		return nil
	})
	return record
}

// AwaitCovered waits until only the Rollout has pods, this many, and the controller has recorded that.
func (s *Scene) AwaitCovered(pods int) {
	s.T.Helper()
	s.AwaitPhase(Web, "Healthy")
	s.AwaitPods(0, pods)
	s.AwaitCondition(Web, pair.ConditionHandedOver, core.Drained)
	s.AwaitRecord(func(r core.Standby) bool {
		return r.Phase == core.Covered && int(r.Replicas) == pods && r.Raised.Writer == ""
	})
}

// AwaitOwner waits until the count of "web" belongs to this field manager.
func (s *Scene) AwaitOwner(manager string) {
	s.T.Helper()
	s.Await(func() error {
		if owner := ownership.Writer(s.Deployment(Web)); owner != manager {
			return fmt.Errorf("want the count to belong to %s, got %s", manager, owner)
		}
		return nil
	})
}

// OutlastTheSync waits until no write can be taken for a part of the sync that last gave "web" a count.
// That is three of the shared guard's graces, which is far less than lies between two commits of a real team.
func (s *Scene) OutlastTheSync() {
	s.T.Helper()
	// Field managers are dated to the second.
	const apart = 3*bed.SharedGrace + 2*time.Second
	s.AwaitRecord(func(r core.Standby) bool { return time.Since(r.Asked.At) > apart })
}

// ExpectRetired waits until the controller owes "web" nothing, and checks that the pods have gone with none of its own started.
func (s *Scene) ExpectRetired(metered func() bed.Timeline) {
	s.T.Helper()
	s.AwaitAtRest()
	s.ExpectCount(Web, 0)
	s.AwaitPods(0, 0)
	s.ExpectNoDeploymentPod(metered())
}

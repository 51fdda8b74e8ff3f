package simulation

import (
	"testing"
	"time"
)

var (
	argoCD    = []tool{argoClientSide, argoServerSide, argoReplace}
	anyTool   = append([]tool{flux, helm3, helm4, kubectl, terraform}, argoCD...)
	noReplace = anyTool[:len(anyTool)-1]
)

func do(m *move) step              { return step{move: m, wait: untilRest} }
func doWith(m *move, n int32) step { return step{move: m, size: n, wait: untilRest} }

// stories are histories that have gone wrong, so that they do not depend on the dice. Each begins
// with a Deployment of 5 and scaleDown: progressively.
var stories = []struct {
	name  string
	tools []tool
	vary  func(*setup)
	steps []step
}{
	{"the Deployment goes to 0 as the Rollout comes", anyTool, nil, []step{do(migrateToZero)}},
	{"its count is dropped as the Rollout comes", anyTool, nil, []step{do(migrateWithoutCount)}},
	{"a pair that nobody drains is reverted", anyTool, func(s *setup) { s.scaleDown = "" }, []step{do(migrateToZero), do(revert)}},
	{"a revert with slow pods", anyTool, func(s *setup) { s.podStart = 400 * time.Second }, []step{do(migrate), do(revert)}},
	{"a revert after a failed release", anyTool, nil, []step{do(migrate), do(release), do(badRelease), do(revert), do(release)}},
	{"an autoscaled Rollout is renamed", noReplace, func(s *setup) { s.scaler = hpa }, []step{do(migrate), doWith(changeLoad, 10), do(rename)}},
	{"the larger of two Rollouts is removed", anyTool, nil, []step{do(migrate), do(release), doWith(addRollout, 1), do(removeFirstRollout)}},
	{"one value sets both sides to 0", anyTool, nil, []step{do(migrate), do(release), do(zeroBoth)}},
	{"the first sync after the drain sets the Rollout to 0, and sends the live 0", argoCD, func(s *setup) { s.respects = true },
		[]step{do(migrate), do(zeroRollout)}},
	{"git has no count, and gets one as the Rollout goes to 0", argoCD[:2], func(s *setup) { s.onlyOutOfSync = true },
		[]step{do(migrateWithoutCount), do(zeroRollout)}},
	{"the same where the sync sends the live count", argoCD[:2], func(s *setup) { s.respects = true },
		[]step{do(migrateWithoutCount), do(zeroRollout)}},
	{"git has a count of 1, and raises it as the Rollout goes to 0", argoCD, func(s *setup) { s.onlyOutOfSync = true },
		[]step{do(migrate), doWith(resizeDeployment, 1), do(release), doWith(resizeBoth, 5), do(zeroRollout)}},
	{"the service is retired", anyTool, nil, []step{do(migrateToZero), do(retire)}},
	{"git sets a drained Deployment to 0, and later retires the service", anyTool, nil, []step{do(migrate), do(zeroDeployment), do(retire)}},
	{"git sets it to 0, and later gives it the pods", anyTool, nil, []step{do(migrate), do(zeroDeployment), do(zeroRollout)}},
	{"both sides grow, and the Rollout is removed later", argoCD, func(s *setup) { s.onlyOutOfSync = true },
		[]step{do(migrate), do(release), doWith(resizeBoth, 12), do(revert)}},
	{"the same under RespectIgnoreDifferences", argoCD, func(s *setup) { s.respects = true },
		[]step{do(migrate), do(release), doWith(resizeBoth, 12), do(revert)}},
	{"both sides shrink, and self-heal lowers the old count that is restored", argoCD, func(s *setup) { s.onlyOutOfSync, s.heals = true, true },
		[]step{do(migrate), do(release), doWith(resizeBoth, 20), do(release), doWith(resizeBoth, 8), do(revert)}},
	{"git raises the Deployment and lowers the Rollout", anyTool, nil, []step{do(migrate), do(release), do(shiftToDeployment)}},
	{"git raises the Deployment while the Rollout is short of pods", anyTool, func(s *setup) { s.manual = s.tool.argoCD },
		[]step{do(migrate), do(release), doWith(resizeRollout, 10), do(starve), doWith(resizeDeployment, 8), do(feed)}},
	{"the way back by hand", anyTool, nil, []step{do(migrate), do(release), doWith(scaleUp, 5), do(switchOff)}},
	{"the off switch beside a paused canary", argoCD, func(s *setup) { s.heals, s.pauses = true, true },
		[]step{do(migrate), do(release), do(switchOff), do(downscale)}},
	{"a count from the UI, and then no Rollout", argoCD, nil, []step{do(migrate), do(release), doWith(editInUI, 2), do(deleteByHand)}},
	{"the service is retired while standdown is uninstalled", anyTool, nil, []step{do(migrate), do(uninstall), do(retire), do(reinstall)}},
	{"a policy wants two replicas", anyTool, func(s *setup) { s.policy = true }, []step{do(migrate), do(release), do(release)}},
	{"the Deployment is created anew beside a paused canary", argoCD, func(s *setup) { s.pauses = true },
		[]step{do(migrate), do(release), do(recreateDeployment)}},
	{"Helm 4's first upgrade after Argo Rollouts drained", []tool{helm4}, nil, []step{do(migrate), do(release)}},
	{"an applier that does not force", []tool{terraform}, func(s *setup) { s.scaleDown, s.drain = "", onSuccess }, []step{do(migrate), do(release)}},
	{"git has the Deployment at 0, and then gives it the pods", anyTool, nil, []step{do(migrateToZero), do(release), do(zeroRollout)}},
	{"the Deployment grows in the commit that removes the Rollout", anyTool, nil,
		[]step{do(migrate), doWith(resizeRollout, 10), doWith(revertResized, 10)}},
	{"git has it at 0, and one commit gives it a count and removes the Rollout", anyTool, nil, []step{do(migrateToZero), doWith(revertResized, 5)}},
	{"a person scales what git has at 0", anyTool, nil, []step{do(migrateToZero), do(release), doWith(scaleUp, 5)}},
	{"a hold on the first revision", noReplace, nil, []step{do(migrate), doWith(hold, 5)}},
	{"a migration while handed pods wait on a failed release", anyTool, nil, []step{do(migrate), do(badRelease), do(revert), do(migrateToZero)}},
	{"a hold under Flux", []tool{flux}, func(s *setup) { s.heals = true }, []step{do(migrate), do(release), doWith(hold, 5), do(unhold)}},
	{"a revert points KEDA at the Deployment", noReplace, func(s *setup) { s.scaler = keda }, []step{do(migrate), doWith(changeLoad, 20), do(revert)}},
	{"standdown is away while a drain is blocked", anyTool, nil, []step{doWith(migrateSmaller, 2), do(goAway), do(comeBack)}},
	{"a person scales up and to 0 while standdown is away", anyTool, nil,
		[]step{do(migrate), do(goAway), do(deleteByHand), doWith(scaleUp, 5), do(scaleToZero), do(comeBack)}},
	{"the draining ends and begins again, and no sync sends the count", argoCD, func(s *setup) { s.onlyOutOfSync = true },
		[]step{do(migrate), do(endDraining), do(drainAgain), do(zeroRollout)}},
	{"a Rollout at 0 is renamed while the Deployment serves", anyTool, nil, []step{do(migrate), do(zeroRollout), do(rename)}},
	{"the Deployment is created anew beside a Rollout at 0", argoCD, nil, []step{do(migrate), do(zeroRollout), do(recreateDeployment)}},
	{"git sets a drained Deployment to 0, and a revert leaves its count to an autoscaler", noReplace,
		func(s *setup) { s.scaler, s.scaleDown, s.drain = hpa, "", onSuccess },
		[]step{do(migrate), do(release), do(zeroDeployment), do(revert)}},
}

func TestKnownStories(t *testing.T) {
	for _, story := range stories {
		t.Run(story.name, func(t *testing.T) {
			for i, tool := range story.tools {
				h := history{setup{seed: uint64(i), tool: tool, count: 5, scaleDown: progressively, podStart: 8 * time.Second}, story.steps}
				if story.vary != nil {
					story.vary(&h.setup)
				}
				r := newRun(h.setup, false)
				if v := r.play(h.steps); v != nil {
					t.Errorf("%s\n%s", v.kind, h.retell())
				} else if r.played < len(h.steps) {
					t.Errorf("%s: only %d of the %d steps could be played", h.setup, r.played, len(h.steps))
				}
			}
		})
	}
}

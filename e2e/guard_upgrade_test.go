package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

var oldVersion = sync.OnceValues(func() (tools.Version, error) { return tools.OldVersion(context.Background()) })

// upgrade is a team whose guard is installed, and has no replica yet.
type upgrade struct {
	*team
	old, today tools.Version
}

func newUpgrade(t *testing.T) upgrade {
	s := plainTeam(t, scene.WithApply(inForeground))
	old, err := oldVersion()
	s.Must(err)
	root, err := tools.Root()
	s.Must(err)
	return upgrade{team: s, old: old, today: tools.Version{Root: root, Binary: s.Bed.Standdown}}
}

// start installs the guard with one version's manifests, and runs another's binary.
func (u upgrade) start(manifests, binary tools.Version, args ...string) {
	u.T.Helper()
	u.guard = u.InstallOwnGuard(args...)
	u.switchTo(manifests, binary)
}

func (u upgrade) switchTo(manifests, binary tools.Version) {
	u.T.Helper()
	u.Must(u.guard.Install(u.Ctx, manifests.Root))
	u.guard.Binary = binary.Binary
	u.Must(u.guard.Run(u.Ctx))
}

// drain brings up a drained pair, and waits for the one record that both versions keep.
func (u upgrade) drain(c commit) {
	u.T.Helper()
	u.push(c)
	u.awaitEnd(c)
	u.Await(func() error {
		if record, _ := core.StandbyOf(u.Deployment(web)); len(record.Rollouts) == 0 {
			return fmt.Errorf("the record is %+v", record)
		}
		return nil
	})
}

// holdDeletions stands for the replica that still answers in a rolling upgrade. The bed has one port for the guard, so it has a gap.
func (u upgrade) holdDeletions() (lift func()) {
	u.T.Helper()
	policy := fmt.Sprintf(`---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [DELETE], resources: [replicasets]}]
  validations: [{expression: "false", message: the guard is being upgraded}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`, u.NS)
	u.Apply(policy)
	u.Await(func() error {
		err := u.Client.DeleteAllOf(u.Ctx, &appsv1.ReplicaSet{}, client.InNamespace(u.NS), client.DryRunAll)
		if err == nil || !strings.Contains(err.Error(), "being upgraded") {
			return fmt.Errorf("the policy is not in force: %w", err)
		}
		return nil
	})
	return func() { u.Kubectl(policy, "delete", "--filename=-") }
}

func TestUpgradeFinishesTheWayBackThatTheOldVersionBegan(t *testing.T) {
	t.Parallel()
	from := inGit(3, draining(blueGreenOf3, pair.Progressively))
	// A step is known by the request that the old version is killed at.
	for name, c := range map[string]struct {
		tool     scene.Tool
		killedAt []string
	}{
		"before the Services":       {scene.WithApply(inBackground), []string{"/services"}},
		"before the count":          {scene.WithApply(inForeground), []string{"/scale"}},
		"before the count's record": {scene.WithApply(inBackground), []string{"/scale", "/status"}},
		"while the pods start":      {scene.WithApply(inForeground), nil},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUpgrade(t)
			u.deploy = c.tool(u.Scene)
			proxy := u.NewProxy()
			u.start(u.old, u.old, "--server="+proxy.URL)
			u.drain(from)
			traffic, metered, lift := u.StartTraffic(), u.Meter(u.NS), u.holdDeletions()
			u.ShutGate()

			ended := u.guard.Ended()
			if c.killedAt != nil {
				proxy.DropAt(u.guard.Kill, c.killedAt...)
			}
			u.push(inGit(3))
			if c.killedAt == nil {
				u.AwaitExactly(bed.Pods{Deployment: 3, Rollout: 3, Ready: 3})
				u.guard.Kill()
			}
			u.awaitKilled(ended)
			u.switchTo(u.today, u.today)
			lift()

			u.AwaitGone(u.RolloutObject(web))
			u.AwaitKept("rolling update")
			u.OpenGate()
			u.awaitEnd(inGit(3))
			u.awaitKnown(inGit(3))
			traffic.ExpectNoFailure()
			u.ExpectReady(metered(), 3)
		})
	}
}

func TestUpgradeProtectsAPairThatTheOldVersionDrained(t *testing.T) {
	u := newUpgrade(t)
	u.start(u.old, u.old)
	u.drain(drainedOf3)
	u.drain(drainedOf3.tagged("2"))
	metered := u.Meter(u.NS)
	u.guard.Kill()
	u.switchTo(u.today, u.today)

	u.reach(drainedOf3.tagged("3"))
	u.ExpectNoDeploymentPod(metered())
	u.reach(inGit(3).tagged("3"))
	u.ExpectReady(metered(), 3)
}

// An upgrade applies the manifests at once, and replaces the pods afterwards.
func TestUpgradeLeavesTheOldBinaryWorkingUnderTheNewManifests(t *testing.T) {
	u := newUpgrade(t)
	u.start(u.old, u.old)
	u.Must(u.guard.Install(u.Ctx, u.today.Root))
	u.drain(drainedOf3)
	metered := u.Meter(u.NS)
	u.drain(drainedOf3.tagged("2"))
	u.ExpectNoDeploymentPod(metered())

	u.push(inGit(3).tagged("2"))
	u.awaitEnd(inGit(3).tagged("2"))
	u.ExpectReady(metered(), 3)
	u.push(inGit(0).tagged("2"))
	u.AwaitPods(0, 0)
}

// With the old rights it cannot hand over, so the way back is that of the controller alone.
func TestUpgradeOfTheImageAloneDelaysNothing(t *testing.T) {
	u := newUpgrade(t)
	u.start(u.old, u.today)
	u.drain(drainedOf3)
	metered := u.Meter(u.NS)
	u.drain(drainedOf3.tagged("2"))
	u.ExpectNoDeploymentPod(metered())

	u.reach(inGit(3).tagged("2"))
	u.AwaitGone(u.RolloutObject(web))
}

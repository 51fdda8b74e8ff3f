package core

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/cluster/scope"
	"github.com/standdown/standdown/internal/pair"
)

var guarding = Policy{Restores: true, Guarded: true}

const deploymentUID = "uid-deployment"

// withPods gives the Deployment a UID and the pair these ReplicaSets, as a fresh read does.
func withPods(sets ...ReplicaSet) change {
	return func(s *Snapshot) { s.Deployment.UID, s.ReplicaSets, s.ServicesRead = deploymentUID, sets, true }
}

func rolloutPods(available int32) ReplicaSet {
	return ReplicaSet{Name: "stable", UID: "stable", Owner: "uid-web", Hash: "stable", OwnerCount: 5, Replicas: 5, Available: available}
}

func deploymentPods(available int32) ReplicaSet {
	return ReplicaSet{Name: "own", UID: "own", Owner: deploymentUID, OwnerCount: 5, Replicas: 5, Available: available}
}

func keptFor(age time.Duration, rs ReplicaSet) ReplicaSet {
	rs.Kept = KeptMark{Since: noon.Add(-age), Renewed: noon}
	return rs
}

// handedAgo is the pods of the Rollout "old", which the Deployment now owns.
func handedAgo(age time.Duration) ReplicaSet {
	rs := keptFor(age, rolloutPods(5))
	rs.Name, rs.UID, rs.Owner, rs.Handed = "handed", "handed", deploymentUID, HandOverMark{Rollout: "old", UID: "uid-old", At: noon.Add(-age)}
	return rs
}

func entryAged(manager string, age time.Duration) ownership.Entry {
	e := owner(manager, metav1.ManagedFieldsOperationUpdate)
	e.Time = &metav1.Time{Time: noon.Add(-age)}
	return e
}

// setByManifest is a count that Argo CD gave the Deployment some time ago.
func setByManifest(replicas int32, age time.Duration) change {
	return all(at(replicas), ownedBy(entryAged(ownership.ArgoCDApply, age)))
}

func pairedAs(fields string) change {
	return has(pair.ConditionPaired, corev1.ConditionTrue, "Guarded", `{"standdown":3,`+fields+`}`)
}

func inMode(mode scope.Mode) change { return func(s *Snapshot) { s.Mode = mode } }

func TestWhoseDeletionIsDeniedAndWhatIsHandedOver(t *testing.T) {
	const passes, waits, handsOver, observed = "passes", "waits", "hands over", "observed"
	going := deletedAgo(time.Second)
	covered := all(drainedByUs, standby(servedByWeb))
	zeroInGit := all(scaleDown(""), running(0))
	previewing := func(s *Snapshot) {
		s.Rollouts[0].Spec.Strategy = []byte(`{"blueGreen":{"activeService":"web"}}`)
		s.Rollouts[0].Status.StableRS, s.Rollouts[0].Status.CurrentPodHash = "other", "stable"
	}
	recordedTraffic := func(hash string) change {
		return all(noRollouts, pairedAs(`"rollouts":[{"name":"web","uid":"uid-web","traffic":["`+hash+`"]}]`))
	}
	for name, c := range map[string]struct {
		change change
		want   string
	}{
		"the Rollout stays":            {covered, passes},
		"it is to be restored":         {all(covered, going), handsOver},
		"it wants pods":                {all(scaleDown(""), going), handsOver},
		"a successor wants pods":       {all(zeroInGit, going, func(s *Snapshot) { s.Rollouts = append(s.Rollouts, healthyRollout("next")) }), handsOver},
		"its count may be coming":      {all(zeroInGit, going), waits},
		"no count came":                {all(zeroInGit, deletedAgo(DefaultGrace)), passes},
		"a preview":                    {all(covered, going, previewing), passes},
		"recorded as active":           {all(covered, recordedTraffic("stable")), handsOver},
		"recorded as a preview":        {all(covered, recordedTraffic("other")), passes},
		"format 2 knows no traffic":    {all(covered, noRollouts), handsOver},
		"the Rollout lives on":         {all(covered, recordedTraffic("stable"), func(s *Snapshot) { s.Detached = append(s.Detached, "uid-web") }), passes},
		"never restore":                {all(covered, going, annotated(pair.AnnotationRestore, pair.Never)), passes},
		"the namespace is going":       {all(covered, going, func(s *Snapshot) { s.NamespaceEnding = true }), passes},
		"Recreate":                     {all(covered, going, func(s *Snapshot) { s.Deployment.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType }), passes},
		"observe":                      {all(scaleDown(""), going, inMode(scope.Observe)), observed},
		"observe, after our own drain": {all(covered, going, inMode(scope.Observe)), handsOver},
		"outside the scope":            {all(going, inMode(scope.Outside)), passes},
		"Argo CD is about to replace it": {all(covered, going, func(s *Snapshot) {
			s.Deployment.ManagedFields = append(s.Deployment.ManagedFields, ownership.Entry{Manager: ownership.ArgoCDReplace})
		}), waits},
	} {
		r := JudgeDeletion(doubled(withPods(), c.change), rolloutPods(5), guarding, noon)
		got := passes
		switch {
		case r.Observed:
			got = observed
		case r.HandOver.UID != "":
			got = handsOver
		case r.Denies():
			got = waits
		}
		if got != c.want {
			t.Errorf("%s: %+v, want: %s", name, r, c.want)
		}
	}
	if r := JudgeDeletion(doubled(withPods(), covered, going), rolloutPods(0), guarding, noon); r.Denies() {
		t.Errorf("pods that do not serve are kept: %+v", r)
	}
}

func TestWhenADeploymentsPodsAreKept(t *testing.T) {
	starting, serving := withPods(rolloutPods(2)), withPods(rolloutPods(5))
	alone := all(withPods(), noRollouts)
	changing := pairedAs(`"change":{"since":"2030-01-01T11:00:00Z"}`)
	for name, c := range map[string]struct {
		change change
		policy Policy
		want   string
	}{
		"the Rollout is starting":     {change: all(starting, setByManifest(0, time.Minute)), want: "2 of 5 are available"},
		"the count was dropped":       {change: all(starting, setByManifest(1, time.Minute)), want: "2 of 5 are available"},
		"the manifest says 1":         {change: all(starting, setByManifest(1, 0), lastApplied(`"replicas":1`))},
		"the manifest says 2":         {change: all(starting, setByManifest(2, 0))},
		"the Rollout serves":          {change: all(serving, setByManifest(0, 0))},
		"it may be about to grow":     {change: all(starting, wants(2), setByManifest(0, 0)), want: "for a moment"},
		"a person scaled it":          {change: all(starting, at(0), ownedBy(scaledBy("kubectl", noon)))},
		"a scale left no owner":       {change: all(starting, at(0), ownedBy())},
		"a drain":                     {change: all(starting, drainedByUs)},
		"in no pair":                  {change: all(alone, setByManifest(0, time.Second)), want: "for a moment"},
		"in no pair, after the grace": {change: all(alone, setByManifest(0, 6*time.Second))},
		"in no pair, turned off":      {change: all(alone, setByManifest(0, 0)), policy: Policy{LeaveUnpaired: true}},
		"past the deadline":           {change: all(starting, setByManifest(0, 10*time.Minute), changing)},
		"a pod came since":            {change: all(starting, setByManifest(0, time.Hour), pairedAs(`"change":{"gained":"2030-01-01T11:55:00Z"}`)), want: "2 of 5"},
		"past the deadline, on hold":  {change: all(starting, setByManifest(0, 10*time.Minute), changing, onHold), want: "2 of 5"},
	} {
		s := doubled(c.change)
		r := JudgeLowering(s, deploymentPods(5), s.Replicas(), c.policy, noon)
		if r.Denies() != (c.want != "") || !strings.Contains(r.Why, c.want) {
			t.Errorf("%s: %+v, want %q", name, r, c.want)
		}
	}
}

func TestWhenHandedOverPodsMayShrink(t *testing.T) {
	successor := func(wanted, available int32) change {
		return all(wants(wanted), status("Healthy", available), func(s *Snapshot) {
			s.ReplicaSets = []ReplicaSet{{UID: "next", Owner: "uid-web", Replicas: wanted, Available: available}}
		})
	}
	back := all(noRollouts, setByManifest(5, time.Minute))
	for name, c := range map[string]struct {
		change     change
		age        time.Duration
		ownerCount int32
		want       string
	}{
		"the Rollout has just gone":   {back, time.Second, 5, "has been gone for a moment"},
		"it has been gone a while":    {back, time.Minute, 5, ""},
		"its owner has an old count":  {back, time.Minute, 0, "new count"},
		"a Service still pins them":   {all(back, func(s *Snapshot) { s.Pins = map[string]string{"stable": "active"} }), time.Minute, 5, "Service active"},
		"a successor is starting":     {all(drainedByUs, successor(5, 1)), time.Minute, 0, "1 of 5"},
		"a successor serves":          {all(drainedByUs, successor(5, 5)), time.Minute, 0, ""},
		"an autoscaler grows it":      {all(drainedByUs, successor(1, 1), hpaOnRollout(10, false)), time.Minute, 0, "in steps"},
		"nothing wants pods any more": {all(noRollouts, at(0), ownedBy()), time.Minute, 0, ""},
	} {
		r := JudgeLowering(doubled(withPods(), c.change), handedAgo(c.age), c.ownerCount, guarding, noon)
		if r.Denies() != (c.want != "") || !strings.Contains(r.Why, c.want) {
			t.Errorf("%s: %+v, want %q", name, r, c.want)
		}
	}
}

func TestOneOldPodMakesRoomAndTheNextWaitsForAGain(t *testing.T) {
	refused := rolloutPods(0)
	refused.RefusedSince = noon
	s := doubled(scaleDown(""), setByManifest(0, 0), withPods(keptFor(0, deploymentPods(5)), refused))
	pass := func(after time.Duration) Decision {
		d := Decide(s, guarding, noon.Add(after))
		carryOut(&s, d, noon.Add(after))
		for _, rs := range d.Pods.Shrink {
			s.ReplicaSets[0].Replicas = rs.Replicas
		}
		return d
	}
	for _, c := range []struct {
		after      time.Duration
		gained     int32
		old, woken int
	}{
		{0, 0, 5, 0},
		{DefaultStepInterval - time.Second, 0, 5, 0},
		{DefaultStepInterval, 0, 4, 0},
		{DefaultStepInterval + time.Second, 0, 4, 1},
		{3 * DefaultStepInterval, 0, 4, 0},
		{3*DefaultStepInterval + time.Second, 1, 3, 0},
	} {
		s.ReplicaSets[1].Available = c.gained
		d := pass(c.after)
		if old := int(s.ReplicaSets[0].Replicas); old != c.old || len(d.Pods.Wake) != c.woken {
			t.Fatalf("after %s there are %d old pods and %d are woken, want %d and %d", c.after, old, len(d.Pods.Wake), c.old, c.woken)
		}
	}
}

func TestAKeepWarnsThenEndsAndWakesTheOwner(t *testing.T) {
	s := doubled(scaleDown(""), setByManifest(0, 0), withPods(keptFor(0, deploymentPods(5)), rolloutPods(0)))
	for _, c := range []struct {
		after time.Duration
		told  Reason
		kept  bool
	}{
		{0, PodsKept, true},
		{2 * time.Minute, PodsWaiting, true},
		{10 * time.Minute, KeepEnded, false},
	} {
		d := Decide(s, guarding, noon.Add(c.after))
		carryOut(&s, d, noon.Add(c.after))
		shown := Condition(s.Deployment, pair.ConditionPodsKept) != nil
		if !tells(d, c.told) || shown != c.kept || (len(d.Pods.LetGo) == 0) != c.kept || !d.Urgent {
			t.Fatalf("after %s: %+v", c.after, d)
		}
	}
}

func TestTheControllerHandsOverOnlyToADeploymentThatHasACount(t *testing.T) {
	for count, want := range map[int32]int{0: 0, 5: 1} {
		s := doubled(drainedByUs, at(count), standby(servedByWeb), deletedAgo(time.Second), withPods(rolloutPods(5)))
		if got := Decide(s, guarding, noon).Pods.HandOver; len(got) != want {
			t.Errorf("at %d it hands over %v", count, got)
		}
	}
}

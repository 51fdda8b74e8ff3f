package audit

import (
	"fmt"
	"slices"
	"time"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/gitops"
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/cluster/scope"
	"github.com/standdown/standdown/internal/pair"
)

const commitZero = "set the Deployment's replicas to 0 in git"

// advice has the next step for each state in which that depends on who manages the pair, or is a command.
var advice = map[core.Reason]func(view) string{
	core.Orphaned:          view.restore,
	core.Unmanaged:         view.manage,
	core.Held:              view.endHold,
	core.Unreadable:        view.allowList,
	core.Contested:         view.endContest,
	core.RolloutTooSmall:   view.growRollout,
	core.Stepping:          view.step,
	core.RolloutNotHealthy: view.finishRelease,
	core.RolloutEmpty:      view.fillRollout,
	core.WriteRefused:      view.allowWrite,
	core.Doubled:           view.endDoubling,
	core.ScaledByHand:      view.endScaleByHand,
	core.OutOfScope:        view.bringIntoScope,
	core.Restoring:         view.awaitRestore,
	core.Restored:          view.repairNewPods,
	core.PodsHandedOver:    view.repairNewPods,
	core.PodsKept:          view.endKeep,
}

// next says what a person can do to end the pair's state, or is "" if nobody is needed.
func (v view) next() string {
	_, moving := v.Move()
	if v.idle() && !moving {
		return v.switchOn()
	}
	if advise, ok := advice[v.report.State]; ok {
		return advise(v)
	}
	return v.report.Next
}

func (v view) standdown(verb string, flags ...string) string {
	return v.facts.Commands.Standdown(v.Deployment.Namespace, append([]string{verb, v.Deployment.Name}, flags...)...)
}

func (v view) annotate(args ...string) string {
	return v.facts.Commands.Kubectl(v.Deployment.Namespace, append([]string{"annotate", "deployment", v.Deployment.Name}, args...)...)
}

func (v view) scale(resource, name string, replicas int32) string {
	return v.facts.Commands.Kubectl(v.Deployment.Namespace, "scale", resource, name, fmt.Sprint("--replicas=", replicas))
}

func (v view) anyAutoscaler(match func(core.Autoscaler) bool) bool {
	return slices.ContainsFunc(v.Autoscalers, match)
}

// findAutoscaler prefers a ScaledObject, since KEDA would undo a change to the HPA that it makes.
func findAutoscaler(s core.Snapshot, match func(core.Autoscaler) bool) (first core.Autoscaler, found bool) {
	for _, a := range s.Autoscalers {
		if match(a) && (!found || a.Kind == core.KindScaledObject) {
			first, found = a, true
		}
	}
	return first, found
}

func onDeployment(a core.Autoscaler) bool { return a.Target.TargetsDeployment() }
func onRollout(a core.Autoscaler) bool    { return a.Target.TargetsRollout() }

// drainDecision returns what `drain` would decide.
func (v view) drainDecision(whenServing bool) core.Decision {
	return core.Decide(v.Snapshot, core.Policy{IgnoreContest: true, WhenServing: whenServing}, v.now)
}

// needsServing reports whether only --drain-when=serving gets a drain through.
func (v view) needsServing() bool {
	return v.drainDecision(false).Reason == core.RolloutNotHealthy && v.drainDecision(true).Scale != nil
}

// undoesDrain reports whether the pair's manager would raise a drained Deployment again by itself.
func (v view) undoesDrain() gitops.Answer {
	if v.Guard.enforces() || v.gitSaysZero() {
		return gitops.No
	}
	return v.sync.Heals(pair.FieldManager)
}

func (v view) drain() string {
	if v.belowEnforce() {
		return v.enforce()
	}
	const lasting = commitZero + ", or install the guard"
	command := v.standdown("drain")
	if v.needsServing() {
		command = v.standdown("drain", "--drain-when=serving")
	}
	undone := v.undoesDrain()
	switch {
	case undone == gitops.No:
		return "run " + command
	case undone == gitops.Yes, v.sync.Kind == gitops.KindKustomization:
		return fmt.Sprintf("%s would undo a drain; %s", v.sync, lasting)
	case v.sync.SelfHeals():
		return fmt.Sprintf("%s has self-heal on, and may undo a drain; %s", v.sync, lasting)
	default:
		return fmt.Sprintf("%s; if %s does not put changes back by itself, %s will do until its next sync", lasting, v.sync, command)
	}
}

// enforce says how to get a pair into the mode enforce.
func (v view) enforce() string {
	install := v.install()
	switch {
	case install.Pause != scope.NotPaused:
		return "run " + v.facts.Commands.Standdown(install.Home, "resume")
	case install.DryRun:
		return "to enforce, take --dry-run off the controller"
	case install.IgnoresModeLabel:
		return "to enforce, give the controller --mode=enforce"
	default:
		return "to enforce, run " + v.facts.Commands.Kubectl("", "label", "namespace", v.Deployment.Namespace, "--overwrite", pair.LabelMode+"="+scope.Enforce.String())
	}
}

func (v view) bringIntoScope() string {
	if v.report.Surplus == 0 || !v.Drainer().Managed() {
		return ""
	}
	if v.LeftOutBy.Pause == scope.Uninstalling {
		return commitZero
	}
	return "add it to the scope of the install in the namespace " + v.LeftOutBy.Home + ", or " + commitZero
}

func (v view) endScaleByHand() string {
	return fmt.Sprintf("it stands until %s; %s ends that early, and %s makes it last", v.decision.Due.UTC().Format(time.RFC3339), v.standdown("drain"), v.standdown("hold"))
}

func (v view) endDoubling() string {
	wanted, differs := v.gitWantsAnotherCount()
	if differs {
		return fmt.Sprintf("give the Rollout the %d pods that git wants of the Deployment; then %s", wanted, v.drain())
	}
	return v.drain()
}

func (v view) manage() string {
	switch {
	case v.report.Next == "":
		return ""
	case v.sync.Kind == "":
		return "run " + v.annotate("--overwrite", pair.AnnotationDrain+"="+pair.Progressively)
	case v.Deployment.Annotations[pair.AnnotationDrain] != "" || v.rendered():
		return "annotate the Deployment " + pair.AnnotationDrain + ": progressively in git"
	default:
		return "set workloadRef.scaleDown to progressively in git"
	}
}

func (v view) endHold() string {
	move, moving := v.Move()
	switch {
	case !moving:
		return "once it may drain again, run " + v.standdown("unhold")
	case move.Direction == pair.Handback && v.Desired() == 0 && v.Replicas() >= move.Replicas:
		return fmt.Sprintf("handed back; commit replicas: %d for the Deployment, and remove the Rollout", v.Replicas())
	default:
		return fmt.Sprintf("%s; %s goes on", v.report.Message, v.standdown(string(move.Direction)))
	}
}

func (v view) allowList() string {
	return "get the right to list HorizontalPodAutoscalers and ScaledObjects in the namespace " + v.Deployment.Namespace
}

func (v view) allowWrite() string {
	return "let standdown patch deployments/scale, in RBAC and in admission policies; then " + v.drain()
}

func (v view) endContest() string {
	a, found := findAutoscaler(v.Snapshot, onDeployment)
	if found && a.Kind == core.KindScaledObject {
		return retarget(a)
	}
	if v.undoesDrain() != gitops.No {
		return v.drain()
	}
	return "once " + ownership.Writer(v.Deployment) + " no longer sets the Deployment's count, " + v.drain()
}

func (v view) growRollout() string {
	serving := min(v.Replicas(), v.Deployment.Status.AvailableReplicas)
	// The state may come from a recorded block whose cause has gone.
	switch {
	case v.drainDecision(false).Reason == core.Stepping:
		return v.step()
	case v.Desired() >= serving:
		return v.drain()
	}
	r := &v.Rollouts[0]
	needed := serving - v.Desired() + r.Desired()
	if a, found := findAutoscaler(v.Snapshot, onDeployment); found {
		return fmt.Sprintf("%s, and let it reach %d", retarget(a), needed)
	}
	if a, found := findAutoscaler(v.Snapshot, onRollout); found {
		return fmt.Sprintf("raise the minimum of %s to %d until the Deployment is drained", a, needed)
	}
	sync := v.facts.ArgoCD.OfRollout(r)
	text := fmt.Sprintf("set replicas: %d on Rollout %s in git", needed, r.Name)
	if sync.Kind == "" {
		text = "run " + v.scale("rollouts.argoproj.io", r.Name, needed)
	}
	healed := sync.Heals(pair.FieldManager).Or(v.sync.Heals(pair.FieldManager))
	if len(v.Rollouts) == 1 && !r.DrainsItself() && !r.MidRelease() && healed == gitops.No {
		text += ", or move the pods in steps with " + v.standdown("handover")
	}
	return text
}

func (v view) step() string {
	d := v.drainDecision(false)
	switch {
	case v.belowEnforce():
		return v.enforce()
	// The guard holds back a count only from a Deployment at 0, and a 0 in git would skip the steps.
	case v.sync.HealsByKnownRules(pair.FieldManager):
		return fmt.Sprintf("%s would undo each step; %s", v.sync, addIgnoreRule)
	case v.Controller.enforces() && v.report.State == core.Stepping:
		return ""
	case d.Scale != nil:
		return "run " + v.standdown("drain") + " for the next step, or install the guard"
	default:
		return fmt.Sprintf("run %s for the next step after %s, or install the guard", v.standdown("drain"), d.Due.UTC().Format(time.RFC3339))
	}
}

func (v view) finishRelease() string {
	r := v.FirstRollout(func(r *pair.Rollout) bool { return !r.Healthy() })
	text := v.report.Next
	switch r.Status.Phase {
	case "Paused":
		text = "promote or abort Rollout " + r.Name
	case "Degraded":
		text = "fix or revert the release of Rollout " + r.Name
	}
	if v.needsServing() && !v.belowEnforce() {
		return v.drain() + "; or " + text
	}
	return text
}

func (v view) fillRollout() string {
	if v.Desired() > 0 {
		return "find out why the Rollout's pods are not available"
	}
	return "if the Rollout should serve, give it the Deployment's count"
}

// gitWantsAnotherCount returns git's count, and whether a Deployment that still serves lacks it only because a render strips it.
func (v view) gitWantsAnotherCount() (wanted int32, differs bool) {
	if v.sync.Declares != gitops.No || v.sync.Count == nil {
		return 0, false
	}
	wanted = *v.sync.Count
	_, moving := v.Move()
	// Until the Rollout has a ready pod, Argo Rollouts leaves the count alone.
	rolloutDrains := v.FirstRollout(func(r *pair.Rollout) bool { return r.DrainsItself() && r.Status.ReadyReplicas > 0 }) != nil
	standdownDrains := v.decision.Reason == core.HandingOver || core.Condition(v.Deployment, pair.ConditionHandedOver) != nil
	lowering := moving || rolloutDrains || standdownDrains
	autoscaled := v.anyAutoscaler(onDeployment) || (len(v.Autoscalers) > 0 && v.decision.Scale != nil)
	return wanted, wanted != v.Replicas() && v.Replicas() > 0 && v.Available() < wanted && !lowering && !autoscaled
}

func (v view) countFaults() []fault {
	wanted, differs := v.gitWantsAnotherCount()
	if !differs {
		return nil
	}
	return []fault{{
		what:   fmt.Sprintf("Git wants %d pods, but the Deployment stays at %d, because the render leaves its count out", wanted, v.Replicas()),
		remedy: "while it still serves, run " + v.scale("deployment", v.Deployment.Name, wanted),
	}}
}

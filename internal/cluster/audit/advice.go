package audit

import (
	"fmt"
	"slices"
	"time"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/gitops"
	"github.com/standdown/standdown/internal/cluster/paste"
	"github.com/standdown/standdown/internal/pair"
)

// advice has the next step for each state in which that depends on who manages the pair, or is a command.
var advice = map[core.Reason]func(view) string{
	core.Orphaned:          view.bringBack,
	core.Unmanaged:         view.manage,
	core.Held:              view.release,
	core.Unreadable:        view.allowList,
	core.Contested:         view.endContest,
	core.RolloutTooSmall:   view.growRollout,
	core.Stepping:          view.step,
	core.RolloutNotHealthy: view.endRelease,
	core.RolloutEmpty:      view.fillRollout,
	core.WriteRefused:      view.allowWrite,
	core.Doubled:           view.undouble,
}

// next says what a person can do to end the pair's state, or is "" if nobody is needed.
func (v view) next() string {
	if _, moving := v.Move(); v.idle() && !moving {
		return v.wake()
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

func onDeployment(a core.Autoscaler) bool { return a.Target.TargetsDeployment() }

// byHand returns what `drain` would decide.
func (v view) byHand(whenServing bool) core.Decision {
	return core.Decide(v.Snapshot, core.Policy{IgnoreContest: true, WhenServing: whenServing}, v.now)
}

// needsServing reports whether only --drain-when=serving gets a drain through.
func (v view) needsServing() bool {
	return v.byHand(false).Reason == core.RolloutNotHealthy && v.byHand(true).Scale != nil
}

// undoesDrain reports whether the pair's manager would raise a drained Deployment again by itself.
func (v view) undoesDrain() gitops.Answer {
	if v.guard.Active == gitops.Yes || (v.sync.Count != nil && *v.sync.Count == 0) {
		return gitops.No
	}
	return v.sync.Heals(pair.FieldManager)
}

func (v view) drain() string {
	const lasting = "set the Deployment's replicas to 0 in git, or install the guard"
	command := v.standdown("drain")
	if v.needsServing() {
		command = v.standdown("drain", "--drain-when=serving")
	}
	switch undone := v.undoesDrain(); {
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

func (v view) undouble() string {
	if wanted, differs := v.gitWantsAnotherCount(); differs {
		return fmt.Sprintf("give the Rollout the %d pods that git wants of the Deployment; then %s", wanted, v.drain())
	}
	return v.drain()
}

// bringBack is for a Deployment at 0 that should serve.
func (v view) bringBack() string {
	zeroInGit := v.sync.Count != nil && *v.sync.Count == 0
	switch {
	case zeroInGit && v.sync.Kind != "" && v.sync.Declares == gitops.Yes:
		return "git declares 0; give the Deployment a count there, or restore the Rollout"
	case v.sync.Kind == gitops.KindApplication && v.sync.Restores(core.Writer(v.Deployment)) == gitops.Yes:
		return "sync again: run " + paste.ArgoCD("app", "sync", v.sync.Key())
	case v.RestoreCount() > 0:
		return "run " + v.standdown("handback")
	default:
		return "run " + v.standdown("handback", "--replicas=1") + ", with a larger count if it needs one"
	}
}

// wake is for a pair with no pod on either side, which may have been switched off on purpose.
func (v view) wake() string {
	first := &v.Rollouts[0]
	if sync := v.facts.ArgoCD.OfRollout(first); sync.Count != nil && *sync.Count > 0 {
		return "nothing serves; to switch it on again, run " + v.scale("rollouts.argoproj.io", first.Name, *sync.Count)
	}
	wanted := v.RestoreCount()
	if v.sync.Count != nil {
		wanted = *v.sync.Count
	}
	if wanted == 0 {
		return "nothing serves; to switch it on again, give the Rollout a count"
	}
	prefix := fmt.Sprintf("nothing serves, though git wants %d pods of the Deployment; ", wanted)
	if r := v.FirstRollout((*pair.Rollout).DrainsItself); r != nil {
		return prefix + "Argo Rollouts keeps it at 0 until you set scaleDown: never on Rollout " + r.Name
	}
	return prefix + v.bringBack()
}

func (v view) manage() string {
	switch {
	case v.report.Next == "":
		return ""
	case v.sync.Kind == "":
		return "run " + v.annotate("--overwrite", pair.AnnotationDrain+"="+pair.Progressively)
	case v.Deployment.Annotations[pair.AnnotationDrain] != "" || v.Deployment.Labels[pair.LabelManaged] == "true":
		return "annotate the Deployment " + pair.AnnotationDrain + ": progressively in git"
	default:
		return "set workloadRef.scaleDown to progressively in git"
	}
}

func (v view) release() string {
	move, moving := v.Move()
	switch {
	case !moving:
		return "once it may drain again, run " + v.annotate(pair.AnnotationHold+"-")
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
	if i := slices.IndexFunc(v.Autoscalers, func(a core.Autoscaler) bool { return a.Kind == core.KindScaledObject && onDeployment(a) }); i >= 0 {
		return "point the scaleTargetRef of " + v.Autoscalers[i].String() + " at the Rollout"
	}
	if v.undoesDrain() != gitops.No {
		return v.drain()
	}
	return "once " + core.Writer(v.Deployment) + " no longer sets the Deployment's count, " + v.drain()
}

func (v view) growRollout() string {
	serving := min(v.Replicas(), v.Deployment.Status.AvailableReplicas)
	// The block is on record, and its cause has gone.
	switch {
	case v.byHand(false).Reason == core.Stepping:
		return v.step()
	case v.Desired() >= serving:
		return v.drain()
	}
	r := &v.Rollouts[0]
	needed, sync := serving-v.Desired()+r.Desired(), v.facts.ArgoCD.OfRollout(r)
	if i := slices.IndexFunc(v.Autoscalers, onDeployment); i >= 0 {
		return fmt.Sprintf("point %s at the Rollout, and let it reach %d", v.Autoscalers[i], needed)
	}
	if len(v.Autoscalers) > 0 {
		// KEDA would undo a change to the HPA that it makes.
		a := v.Autoscalers[max(0, slices.IndexFunc(v.Autoscalers, func(a core.Autoscaler) bool { return a.Kind == core.KindScaledObject }))]
		return fmt.Sprintf("raise the minimum of %s to %d until the Deployment is drained", a, needed)
	}
	text := fmt.Sprintf("set replicas: %d on Rollout %s in git", needed, r.Name)
	if sync.Kind == "" {
		text = "run " + v.scale("rollouts.argoproj.io", r.Name, needed)
	}
	healed := max(sync.Heals(pair.FieldManager), v.sync.Heals(pair.FieldManager))
	if len(v.Rollouts) == 1 && !r.DrainsItself() && !r.MidRelease() && healed == gitops.No {
		text += ", or move the pods in steps with " + v.standdown("handover")
	}
	return text
}

func (v view) step() string {
	d := v.byHand(false)
	switch {
	// The guard holds only a count that is at 0 already, and a 0 in git would skip the steps.
	case v.sync.ShowsHealing(pair.FieldManager):
		return fmt.Sprintf("%s would undo each step; add deploy/ignore-rule to Argo CD", v.sync)
	case v.controller.Active == gitops.Yes && v.report.State == core.Stepping:
		return ""
	case d.Scale != nil:
		return "run " + v.standdown("drain") + " for the next step, or install the guard"
	default:
		return fmt.Sprintf("run %s for the next step after %s, or install the guard", v.standdown("drain"), d.Due.UTC().Format(time.RFC3339))
	}
}

func (v view) endRelease() string {
	r := v.FirstRollout(func(r *pair.Rollout) bool { return !r.Healthy() })
	text := v.report.Next
	switch r.Status.Phase {
	case "Paused":
		text = "promote or abort Rollout " + r.Name
	case "Degraded":
		text = "fix or revert the release of Rollout " + r.Name
	}
	if v.needsServing() {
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

// gitWantsAnotherCount is about a Deployment that still serves, and whose count a render has taken out of git's hands.
func (v view) gitWantsAnotherCount() (wanted int32, differs bool) {
	if v.sync.Declares != gitops.No || v.sync.Count == nil {
		return 0, false
	}
	wanted = *v.sync.Count
	_, moving := v.Move()
	// Until the Rollout has a ready pod, Argo Rollouts leaves the count alone.
	lowering := moving || v.decision.Reason == core.HandingOver || core.Condition(v.Deployment, pair.ConditionHandedOver) != nil ||
		v.FirstRollout(func(r *pair.Rollout) bool { return r.DrainsItself() && r.Status.ReadyReplicas > 0 }) != nil
	autoscaled := v.anyAutoscaler(onDeployment) || (len(v.Autoscalers) > 0 && v.decision.Scale != nil)
	return wanted, wanted != v.Replicas() && v.Replicas() > 0 && v.Available() < wanted && !lowering && !autoscaled
}

func (v view) countNotes() []string {
	wanted, differs := v.gitWantsAnotherCount()
	if !differs {
		return nil
	}
	return []string{fmt.Sprintf("Git wants %d pods, but the Deployment stays at %d, because the render leaves its count out. While it still serves, run %s.",
		wanted, v.Replicas(), v.scale("deployment", v.Deployment.Name, wanted))}
}

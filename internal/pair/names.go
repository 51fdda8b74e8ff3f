// Package pair holds what every other package agrees on: the names that standdown stores on
// objects, its view of a Rollout, and the rule that says who drains a Deployment.
package pair

// Prefix starts every label and annotation of standdown's.
const Prefix = "standdown/"

// Labels.
const (
	LabelManaged = Prefix + "managed"
	LabelMode    = Prefix + "mode"
	LabelHook    = Prefix + "hook"
)

// Annotations.
const (
	AnnotationDrain            = Prefix + "drain"
	AnnotationMode             = Prefix + "mode"
	AnnotationRollout          = Prefix + "rollout"
	AnnotationIgnore           = Prefix + "ignore"
	AnnotationHold             = Prefix + "hold"
	AnnotationDeclaredReplicas = Prefix + "declared-replicas"
	AnnotationRestore          = Prefix + "restore"
	AnnotationHeldReplicas     = Prefix + "held-replicas"
	AnnotationWarning          = Prefix + "warning"
	AnnotationKept             = Prefix + "kept"
	AnnotationHandedOver       = Prefix + "handed-over"
	AnnotationWoken            = Prefix + "woken"
	AnnotationPaused           = Prefix + "paused"
)

// Values of LabelMode and AnnotationMode.
const (
	ModeStrip = "strip"
	ModeMark  = "mark"
)

// FieldManager is the name under which standdown writes to the API server.
const FieldManager = "standdown"

// RestoreFieldManager owns a count that git is to see again, so Argo CD's ignore rule does not name it.
const RestoreFieldManager = FieldManager + "-restore"

// HoldFieldManager writes the hold. After a server-side apply, kubectl drops every field of a manager that
// has updated last-applied, as the claim does, so the hold cannot share the claim's manager.
const HoldFieldManager = FieldManager + "-hold"

// DryRunFieldManager asks whether a policy would refuse a count. It stores nothing, and the guard lets it pass.
const DryRunFieldManager = FieldManager + "-dry-run"

// RolloutsFieldManager is the name under which Argo Rollouts writes.
const RolloutsFieldManager = "rollouts-controller"

// Types of the conditions that standdown keeps on a Deployment.
const (
	ConditionDrained      = "Drained"
	ConditionDrainBlocked = "DrainBlocked"
	ConditionHandedOver   = "HandedOver"
	ConditionStandby      = "Standby"
	ConditionPaired       = "Paired"
	ConditionPodsKept     = "PodsKept"
)

// Term is a public name with its one-line explanation, from which the reference is generated.
type Term struct {
	Name, Doc string
}

// Labels documents each label.
var Labels = []Term{
	{LabelManaged, "`\"true\"` on a managed Deployment and on its Rollouts in the same render. The admission policy selects by it."},
	{LabelMode, "`mark` on a Deployment whose count stays in git. The ignore rule selects by it. On a namespace, `observe`, `protect` or `enforce`: the mode of its pairs."},
	{LabelHook, "`\"true\"` on the Jobs and RBAC that a render adds, so that a later render can replace them."},
}

// Annotations documents each annotation.
var Annotations = []Term{
	{AnnotationDrain, "On a Deployment. `progressively` or `onsuccess`: standdown drains it even if no Rollout sets `scaleDown`. `never`: leave the pair alone and report nothing."},
	{AnnotationMode, "On a Deployment. `strip` or `mark`: overrides the `mode` option."},
	{AnnotationRollout, "On a Deployment whose Rollout is rendered elsewhere. The Rollout's name: render the Deployment as managed."},
	{AnnotationIgnore, "On any object. Findings to silence, separated by commas."},
	{AnnotationHold, "On a live Deployment. Any value: do not scale it. A move writes its direction and size here, as in `handback:10`, and that hold lapses when a newer Rollout comes."},
	{AnnotationDeclaredReplicas, "Written by `strip`: the count that git declared. `handback` restores an orphan to it."},
	{AnnotationRestore, "On a Deployment. `never`: do not scale it up when its Rollouts go, and do not keep their pods."},
	{AnnotationHeldReplicas, "Written by the guard: the last count that a deploy tool asked of a Deployment at 0, which tool, and when."},
	{AnnotationKept, "Written by the guard on a ReplicaSet, for as long as its pods are kept."},
	{AnnotationHandedOver, "Written by the guard on a ReplicaSet that it gave to the Deployment: the Rollout that it came from, and when."},
	{AnnotationWoken, "Written by the guard on a ReplicaSet whose pods were refused, so that it tries again at once."},
	{AnnotationPaused, "On the controller's Lease, by `pause`: every pair is in the mode `observe`. With the value `uninstall`, every pair is outside the scope."},
	{AnnotationWarning, "Written by `generate`: the warnings about this object, since Argo CD shows no stderr."},
}

// Conditions documents each condition.
var Conditions = []Term{
	{ConditionDrained, "False, with the reason, while a managed Deployment is above 0. Its transition time is the age of the surplus."},
	{ConditionDrainBlocked, "Present only while a person is needed. Its transition time is \"blocked since\"."},
	{ConditionHandedOver, "The Deployment has been at 0 behind these Rollouts, named with their UIDs, while they were Healthy. It is False while the Deployment is being lowered for them."},
	{ConditionStandby, "The counts that a restore needs. True while Rollouts serve in the Deployment's place."},
	{ConditionPaired, "On the Deployment of every pair in the guard's scope: its Rollouts, and which of their ReplicaSets get traffic."},
	{ConditionPodsKept, "Present while old pods are kept or have been handed over. Its message says what they wait for."},
}

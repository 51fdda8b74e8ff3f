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

// RolloutsFieldManager is the name under which Argo Rollouts writes.
const RolloutsFieldManager = "rollouts-controller"

// Types of the conditions that standdown keeps on a Deployment.
const (
	ConditionDrained      = "Drained"
	ConditionDrainBlocked = "DrainBlocked"
	ConditionHandedOver   = "HandedOver"
	ConditionStandby      = "Standby"
)

// Term is a public name with its one-line explanation, from which the reference is generated.
type Term struct {
	Name, Doc string
}

// Labels documents each label.
var Labels = []Term{
	{LabelManaged, "`\"true\"` on a managed Deployment and on its Rollouts in the same render. The admission policy selects by it."},
	{LabelMode, "`mark` on a Deployment whose count stays in git. The ignore rule selects by it."},
	{LabelHook, "`\"true\"` on the Jobs and RBAC that a render adds, so that a later render can replace them."},
}

// Annotations documents each annotation.
var Annotations = []Term{
	{AnnotationDrain, "On a Deployment. `progressively` or `onsuccess`: standdown drains it even if no Rollout sets `scaleDown`. `never`: leave the pair alone and report nothing."},
	{AnnotationMode, "On a Deployment. `strip` or `mark`: overrides the `mode` option."},
	{AnnotationRollout, "On a Deployment whose Rollout is rendered elsewhere. The Rollout's name: render the Deployment as managed."},
	{AnnotationIgnore, "On any object. Findings to silence, separated by commas."},
	{AnnotationHold, "On a live Deployment. Any value: do not scale it. `handover` and `handback` keep their direction and size here, as in `handback:10`. Such a hold no longer counts once newer Rollouts have replaced those of the move."},
	{AnnotationDeclaredReplicas, "Written by `strip`: the count that git declared. `handback` restores an orphan to it."},
	{AnnotationRestore, "On a Deployment. `never`: do not scale it up when its Rollouts go, and do not keep their pods."},
	{AnnotationHeldReplicas, "Written by the guard: the last count that it held back, who asked for it, and when."},
	{AnnotationWarning, "Written by `generate`: the warnings about this object, since Argo CD shows no stderr."},
}

// Conditions documents each condition.
var Conditions = []Term{
	{ConditionDrained, "False, with the reason, while a managed Deployment is above 0. Its transition time is the age of the surplus."},
	{ConditionDrainBlocked, "Present only while a person is needed. Its transition time is \"blocked since\"."},
	{ConditionHandedOver, "The Deployment has been at 0 behind these Rollouts, named with their UIDs, while they were Healthy. It is False while the Deployment is being lowered for them."},
	{ConditionStandby, "Kept by the controller: the counts that it needs to bring the Deployment back. True while Rollouts serve in the Deployment's place."},
}

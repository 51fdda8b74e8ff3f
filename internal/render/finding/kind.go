package finding

import (
	"regexp"
	"slices"
	"strings"

	"github.com/standdown/standdown/internal/argocd"
)

// Kind is a row of the table.
type Kind struct {
	Name     string
	Severity Severity
	// Scope says who reports it.
	Scope Scope
	// SilencedBy has the circumstances in which `check` leaves it out. The annotation standdown/ignore silences any kind.
	SilencedBy Circumstance
	// When and Remedy are Markdown. Remedy is one sentence, and Advice fills in its words in capitals.
	When, Remedy string
}

// Scope is a set of the things that report findings.
type Scope int

const (
	// InRender is a render.
	InRender Scope = 1 << iota
	// InInspect is the library's check of manifests, which knows nothing of where they are deployed.
	InInspect
	// InCheck is the command.
	InCheck

	everywhere = InRender | InInspect | InCheck
)

// Circumstance is something around the manifests that makes a finding harmless.
type Circumstance int

const (
	// Guarded is when the cluster has the guard.
	Guarded Circumstance = 1 << iota
	// ThroughPlugin is when the plugin will transform the Deployment.
	ThroughPlugin
	// CountUntouched is when a sync leaves the Deployment's count as it is.
	CountUntouched
	// CountIgnored is when Argo CD does not compare the Deployment's count, or does not deploy it at all.
	CountIgnored
	// NoPair is when the Application that a finding is about was read whole, and has no pair.
	NoPair
	// MayBeAtZero is when the Deployment was not read, and the settings of what may have it set a count to 0.
	MayBeAtZero
)

// Table lists every kind, in the order of their declarations.
var Table []*Kind

func declare(k Kind) *Kind {
	Table = append(Table, &k)
	return &k
}

const installTheGuard = "Install the guard, and then pass `--guarded` to `check`"

// The kinds.
var (
	ReplicasDeclared = declare(Kind{
		Name: "replicas-declared", Severity: Warning, Scope: InInspect | InCheck, SilencedBy: Guarded | ThroughPlugin | CountUntouched,
		When:   "A managed Deployment declares a count above 0, and nothing stops a sync from writing it. Only `check` reports it.",
		Remedy: installTheGuard + ", or render this application through standdown; do not just delete `spec.replicas`, which drops a live Deployment to 1 pod.",
	})
	NeverDrained = declare(Kind{
		Name: "never-drained", Severity: Warning, Scope: everywhere, SilencedBy: MayBeAtZero,
		When:   "Nobody drains the pair: `scaleDown` is unset or `never`, and the Deployment does not declare 0.",
		Remedy: "Set `spec.workloadRef.scaleDown` to `progressively`, or annotate the Deployment `standdown/drain: never` if both are meant to run.",
	})
	ScaleDownMisspelt = declare(Kind{
		Name: "scale-down-misspelt", Severity: Warning, Scope: everywhere,
		When:   "`scaleDown` is not `never`, `onsuccess` or `progressively`, in lower case, so Argo Rollouts does nothing.",
		Remedy: "Set `spec.workloadRef.scaleDown` to VALUE.",
	})
	RolloutWithoutReplicas = declare(Kind{
		Name: "rollout-without-replicas", Severity: Warning, Scope: everywhere,
		When:   "The Deployment declares more than 1; the Rollout has no count, and no autoscaler whose minimum reaches it.",
		Remedy: "Set `spec.replicas` to COUNT, or give the Rollout an autoscaler with that minimum.",
	})
	AutoscalerOnDeployment = declare(Kind{
		Name: "autoscaler-on-deployment", Severity: Warning, Scope: everywhere,
		When:   "A HorizontalPodAutoscaler or KEDA ScaledObject targets the Deployment of a pair.",
		Remedy: "Set `spec.scaleTargetRef` to `apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: ROLLOUT`, or remove this autoscaler if the Rollout has one.",
	})
	ReplacedOnSync = declare(Kind{
		Name: "replaced-on-sync", Severity: Warning, Scope: everywhere, SilencedBy: Guarded | CountUntouched,
		When:   "A managed Deployment is synced with `Replace=true` or `Force=true`, so its count stays in the manifest, and each sync writes it again.",
		Remedy: "Remove OPTION from the sync options.",
	})
	IgnoreRuleIncomplete = declare(Kind{
		Name: "ignore-rule-incomplete", Severity: Warning, Scope: everywhere, SilencedBy: Guarded | NoPair,
		When:   "An Application or ApplicationSet ignores a Deployment's replicas without `RespectIgnoreDifferences=true`, or without `group: apps`.",
		Remedy: installTheGuard + ", or have both `group: apps` in the rule and `RespectIgnoreDifferences=true` in `syncPolicy.syncOptions`.",
	})
	DeploymentNotRendered = declare(Kind{
		Name: "deployment-not-rendered", Severity: Note, Scope: everywhere,
		When:   "A `workloadRef` names a Deployment that is not in this render.",
		Remedy: "Annotate the Deployment `standdown/rollout: ROLLOUT` where it is rendered, or correct `spec.workloadRef`.",
	})
	WorkloadRefInvalid = declare(Kind{
		Name: "workload-ref-invalid", Severity: Note, Scope: everywhere,
		When:   "Argo Rollouts refuses the Rollout: its `workloadRef` is incomplete or misspelt, or it has a `template` too. It is not paired, so the Deployment's count stays.",
		Remedy: "Give the Rollout either a `spec.workloadRef` with `apiVersion: VERSION, kind: KIND` and a name, or a template of its own.",
	})
	RolloutAtZero = declare(Kind{
		Name: "rollout-at-zero", Severity: Note, Scope: everywhere,
		When:   "Git gives the Deployment pods and its Rollouts none, but a Rollout has a `scaleDown`. On revision 1 Argo Rollouts then scales the Deployment to 0, and nothing serves.",
		Remedy: "Set `spec.workloadRef.scaleDown` to `never` while `spec.replicas` is 0.",
	})
	StrippedWithoutClaim = declare(Kind{
		Name: "stripped-without-claim", Severity: Note, Scope: InRender,
		When:   "The post-renderer or KRM function removes a count and adds no hook, so the first apply can drop a live Deployment to 1 pod.",
		Remedy: "Run `standdown preflight` before that apply and follow its advice, or set `hook-image` if Argo CD syncs the output.",
	})
	GapOnWayIn = declare(Kind{
		Name: "gap-on-way-in", Severity: Note, Scope: InCheck, SilencedBy: Guarded,
		When:   "Git has the Deployment at 0, or with no count. The commit that says so and adds the Rollout stops the old pods before the new ones are ready.",
		Remedy: installTheGuard + ", or lower the Deployment in a later commit, once the Rollout is Healthy.",
	})
	GapOnWayBack = declare(Kind{
		Name: "gap-on-way-back", Severity: Note, Scope: InCheck, SilencedBy: Guarded,
		When:   "The Deployment stays at 0 behind its Rollout. A commit that removes the Rollout stops its pods before the Deployment's are ready.",
		Remedy: installTheGuard + ", or run `standdown handback` before that commit.",
	})
	RolloutInLaterWave = declare(Kind{
		Name: "rollout-in-later-wave", Severity: Note, Scope: InCheck,
		When:   "Git has the Deployment at 0, or with no count, and the Rollout is in a later sync wave. On the way in it comes too late for the guard to keep the old pods.",
		Remedy: "Give the Rollout the Deployment's `argocd.argoproj.io/sync-wave`.",
	})
	RepeatedKey = declare(Kind{
		Name: "repeated-key", Severity: Note, Scope: InCheck, SilencedBy: ThroughPlugin | CountIgnored,
		When:   "A managed Deployment has a variable twice, or one port under two names. Argo CD then passes over the guard's ignore rule, and the app stays OutOfSync.",
		Remedy: sentence(argocd.RepeatedKeyRemedy("DEPLOYMENT")),
	})
	VPAOnDeployment = declare(Kind{
		Name: "vpa-on-deployment", Severity: Note, Scope: InCheck,
		When:   "A VerticalPodAutoscaler targets the Deployment of a pair, so it does not size the Rollout's pods.",
		Remedy: "Set `spec.targetRef` to `apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: ROLLOUT`.",
	})
	ServiceNeedsRollout = declare(Kind{
		Name: "service-needs-rollout", Severity: Note, Scope: InCheck,
		When:   "A Service selects a label that only the Rollout's `stableMetadata` or `activeMetadata` gives the pods, so the Deployment's own pods get none of its requests.",
		Remedy: "Take LABEL out of the Service's selector before the way back, or add it to the Deployment's pod template.",
	})
)

// Named returns nil if no kind has the name.
func Named(name string) *Kind {
	i := slices.IndexFunc(Table, func(k *Kind) bool { return k.Name == name })
	if i < 0 {
		return nil
	}
	return Table[i]
}

// IsIn reports whether something reports the kind.
func (k *Kind) IsIn(scope Scope) bool { return k.Scope&scope != 0 }

// IsSilencedBy reports whether a circumstance makes the kind harmless.
func (k *Kind) IsSilencedBy(c Circumstance) bool { return k.SilencedBy&c != 0 }

var codeSpan = regexp.MustCompile("`[^`]*`")

// Advice is the Remedy as a finding has it: plain text, in which only commands keep their quotes.
// The arguments are pairs of a word in capitals and what takes its place.
func (k *Kind) Advice(fills ...string) string {
	text := codeSpan.ReplaceAllStringFunc(k.Remedy, func(span string) string {
		if strings.HasPrefix(span, "`standdown ") {
			return span
		}
		return strings.Trim(span, "`")
	})
	text = strings.ToLower(text[:1]) + strings.TrimSuffix(text[1:], ".")
	return strings.NewReplacer(fills...).Replace(text)
}

func sentence(text string) string { return strings.ToUpper(text[:1]) + text[1:] + "." }

package transform_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/standdown/standdown/internal/sample"
	"github.com/standdown/standdown/transform"
)

func names(findings []transform.Finding) string {
	var all []string
	for _, f := range findings {
		all = append(all, fmt.Sprintf("%s %s:%d", f.Name, f.Object.Kind, f.Line))
	}
	return strings.Join(all, ", ")
}

func TestFindings(t *testing.T) {
	application := func(rule, syncOptions string) string {
		return "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: shop}\nspec:\n  {ignoreDifferences: [{" + rule + "}],\n  syncPolicy: {syncOptions: [" + syncOptions + "]}}\n"
	}
	const pointer, respect = "kind: Deployment, jsonPointers: [/spec/replicas]", "RespectIgnoreDifferences=true"
	applicationSet := func(rule, syncOptions string) string {
		return sample.With(application(rule, syncOptions), "kind: Application", "kind: ApplicationSet", "spec:\n", "spec:\n template:\n  spec:\n ", "\n  sync", "\n   sync")
	}
	patched := func(syncOptions string, lines ...string) string {
		return applicationSet("", syncOptions) + " templatePatch: |\n  " + strings.Join(lines, "\n  ") + "\n"
	}
	countless := sample.With(webRollout, "  replicas: 5\n", "")
	misspelt := sample.With(webRollout, "progressively", "onSuccess")
	for _, c := range []struct {
		name string
		in   []string
		want string
	}{
		{"a good pair", []string{webRollout, web}, ""},
		{"no scaleDown", []string{undrained, web}, "never-drained Rollout:7"},
		{"scaleDown never", []string{sample.With(webRollout, "progressively", "never"), web}, "never-drained Rollout:11"},
		{"no scaleDown and no count", []string{undrained, declaring("null")}, "never-drained Rollout:7"},
		{"no scaleDown at 0", []string{undrained, declaring(`"0"`)}, ""},
		{"misspelt", []string{misspelt, web}, "scale-down-misspelt Rollout:11"},
		{"misspelt alone", []string{misspelt}, "deployment-not-rendered Rollout:7, scale-down-misspelt Rollout:11"},
		{"opted out", []string{misspelt, sample.Deployment("web", annotated("standdown/drain: never")), hpa(toDeployment, "")}, ""},
		{"no count", []string{countless, web}, "rollout-without-replicas Rollout:5"},
		{"no count behind 1", []string{countless, declaring("1")}, ""},
		{"no count and an HPA", []string{countless, web, hpa(toRollout, "minReplicas: 5")}, ""},
		{"no count and a small HPA", []string{countless, web, hpa(toRollout, "minReplicas: 4")}, "rollout-without-replicas Rollout:5"},
		{"no count and KEDA", []string{countless, web, keda(toRollout, "minReplicaCount: 5")}, ""},
		{"HPA on the Deployment", []string{hpa(toDeployment, ""), web, webRollout}, "autoscaler-on-deployment HorizontalPodAutoscaler:5"},
		{"a kind in lower case", []string{hpa(sample.With(toDeployment, "Deployment", "deployment"), ""), web, webRollout}, "autoscaler-on-deployment HorizontalPodAutoscaler:5"},
		{"a kind in capitals, which scales nothing", []string{hpa(sample.With(toDeployment, "Deployment", "DEPLOYMENT"), ""), web, webRollout}, ""},
		{"no count and an HPA on a rollout", []string{countless, web, hpa(sample.With(toRollout, "Rollout", "rollout"), "minReplicas: 5")}, ""},
		{"no count and a minimum that is a placeholder", []string{countless, web, hpa(toRollout, "minReplicas: ${PODS}")}, ""},
		{"KEDA with no kind", []string{keda("{name: web}", ""), web, webRollout}, "autoscaler-on-deployment ScaledObject:5"},
		{"HPA outside a pair", []string{hpa(toDeployment, ""), web}, ""},
		{"HPA in another namespace", []string{sample.With(hpa(toDeployment, ""), "{name: web}", "{name: web, namespace: b}"), sample.Deployment("web", "namespace: a"), webRollout}, ""},
		{"Replace", []string{sample.Deployment("web", annotated("argocd.argoproj.io/sync-options: Replace=true")), webRollout}, "replaced-on-sync Deployment:5"},
		{"a complete rule", []string{application("group: apps, "+pointer, respect)}, ""},
		{"a wildcard rule", []string{application("group: '*', kind: '*', jsonPointers: [/spec/replicas]", "")}, "ignore-rule-incomplete Application:5"},
		{"a rule with no group", []string{application(pointer, respect)}, "ignore-rule-incomplete Application:5"},
		{"a jq rule", []string{application("group: apps, kind: Deployment, jqPathExpressions: ['.spec.replicas']", "")}, "ignore-rule-incomplete Application:5"},
		{"a rule for another field", []string{application("kind: Deployment, jsonPointers: [/spec/paused]", "")}, ""},
		{"a rule for Rollouts", []string{application("group: argoproj.io, kind: Rollout, jsonPointers: [/spec/replicas]", "")}, ""},
		{"a group in braces", []string{application("group: '{apps,argoproj.io}', "+pointer, respect)}, ""},
		{"a kind in braces", []string{application("group: apps, kind: '{Deployment,StatefulSet}', jsonPointers: [/spec/replicas]", "")}, "ignore-rule-incomplete Application:5"},
		{"a broken glob", []string{application("group: 'apps{', "+pointer, respect)}, "ignore-rule-incomplete Application:5"},
		{"an ApplicationSet", []string{applicationSet("group: apps, "+pointer, "")}, "ignore-rule-incomplete ApplicationSet:7"},
		{"the option in a patch", []string{applicationSet("group: apps, "+pointer, "") + " templatePatch: 'spec: {syncPolicy: {syncOptions: [" + respect + "]}}'\n"}, ""},
		{"a patch of something else", []string{applicationSet("group: apps, "+pointer, "") + " templatePatch: 'spec: {project: a}'\n"}, "ignore-rule-incomplete ApplicationSet:7"},
		{"the rule in a patch", []string{patched("", "spec:", "  ignoreDifferences: [{group: apps, "+pointer+"}]")}, "ignore-rule-incomplete ApplicationSet:9"},
		{"the rule in a patch, under a condition", []string{patched("", "{{- if .canary }}", "spec:", "  ignoreDifferences:", "  - {name: {{ .name }}, group: apps, "+pointer+"}", "{{- end }}")}, "ignore-rule-incomplete ApplicationSet:9"},
		{"the rule in a patch, the option in the template", []string{patched(respect, "spec:", "  ignoreDifferences: [{group: apps, "+pointer+"}]")}, ""},
		{"a patch that takes the option away", []string{applicationSet("group: apps, "+pointer, respect) + " templatePatch: 'spec: {syncPolicy: {syncOptions: [A=b]}}'\n"}, "ignore-rule-incomplete ApplicationSet:7"},
		{"a patch that takes the rule away", []string{applicationSet("group: apps, "+pointer, "") + " templatePatch: 'spec: {ignoreDifferences: []}'\n"}, ""},
		{"a jq rule for all of the spec", []string{application("group: apps, kind: Deployment, jqPathExpressions: [.spec]", "")}, "ignore-rule-incomplete Application:5"},
		{"the option in a parameter", []string{applicationSet("group: '{{group}}', "+pointer, "'{{ .option }}'")}, ""},
		{"another option in a parameter", []string{applicationSet("group: apps, "+pointer, "'Prune={{ .prune }}'")}, "ignore-rule-incomplete ApplicationSet:7"},
		{"silenced on the object", []string{sample.With(undrained, "name: web", "name: web\n  "+annotated("standdown/ignore: 'replaced-on-sync, never-drained'")), web}, ""},
		{"silenced on its Deployment", []string{undrained, sample.Deployment("web", annotated("standdown/ignore: never-drained"))}, ""},
		{"another silenced", []string{undrained, sample.Deployment("web", annotated("standdown/ignore: replaced-on-sync"))}, "never-drained Rollout:7"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := request(transform.Options{}, c.in...)
			if got := names(render(t, r).Findings); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			r.Options.Strict = true
			result, err := transform.Render(r)
			if fails := c.want != ""; (err != nil) != fails || fails && (result.Manifests != nil || names(result.Findings) != c.want) {
				t.Errorf("with strict: %v, %q, %d bytes", err, names(result.Findings), len(result.Manifests))
			}
		})
	}
}

func TestNotesDoNotFailAStrictRender(t *testing.T) {
	const invalid = "workload-ref-invalid Rollout:7"
	reference := func(oldNew ...string) []string { return []string{sample.With(webRollout, oldNew...), web} }
	for _, c := range []struct {
		name       string
		in         []string
		want, says string
	}{
		{"no Deployment", []string{webRollout}, "deployment-not-rendered Rollout:7", "not in this render"},
		{"no apiVersion", reference("    apiVersion: apps/v1\n", ""), invalid, "apiVersion: apps/v1, kind: Deployment"},
		{"no version", reference("apps/v1", "apps"), invalid, `has apiVersion "apps"`},
		{"an old version", reference("apps/v1", "apps/v1beta2"), invalid, "apiVersion: apps/v1,"},
		{"a kind in lower case", reference("kind: Deployment", "kind: deployment"), invalid, `and kind "deployment"`},
		{"a StatefulSet", reference("kind: Deployment", "kind: StatefulSet"), invalid, "kind: Deployment"},
		{"no name", reference("    name: web\n", ""), invalid, "has no name"},
		{"a ReplicaSet", reference("kind: Deployment", "kind: ReplicaSet"), "", ""},
		{"a PodTemplate", reference("kind: Deployment", "kind: PodTemplate", "apps/v1", "v1"), "", ""},
		{"a PodTemplate in apps", reference("kind: Deployment", "kind: PodTemplate"), invalid, "apiVersion: v1, kind: PodTemplate"},
		{"a template too", []string{withTemplate, web}, "workload-ref-invalid Rollout:14", "or a template of its own"},
		{"a template alone", []string{sample.With(withTemplate, "workloadRef", "other"), web}, "", ""},
		{"at 0", []string{atZero, web}, "rollout-at-zero Rollout:11", "scaleDown to never"},
		{"both at 0", []string{atZero, declaring("0")}, "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			findings := render(t, request(transform.Options{Strict: true}, c.in...)).Findings
			if got := names(findings); got != c.want || !strings.Contains(fmt.Sprint(findings), c.says) {
				t.Errorf("got %v, want %q saying %q", findings, c.want, c.says)
			}
		})
	}
}

func TestAFilterSaysWhenNothingClaimsWhatItStrips(t *testing.T) {
	const note = "stripped-without-claim Deployment:6"
	earlier := sample.With(string(render(t, request(withHooks, web, webRollout)).Manifests), "spec:\n", "spec:\n  replicas: 3\n")
	for _, c := range []struct {
		name    string
		options transform.Options
		in      []string
		want    string
	}{
		{name: "strip", options: transform.Options{Strict: true}, in: []string{web, webRollout}, want: note},
		{name: "hooks turned off", options: transform.Options{HookImage: sample.Image, Hooks: "never"}, in: []string{web, webRollout}, want: note},
		{name: "hooks", options: withHooks, in: []string{web, webRollout}},
		{name: "an earlier render's hooks", in: []string{earlier}},
		{name: "mark", options: transform.Options{Mode: "mark"}, in: []string{web, webRollout}},
		{name: "no count", in: []string{declaring("null"), webRollout}},
		{name: "0, which stays", in: []string{declaring("0"), webRollout}},
		{name: "silenced", in: []string{sample.Deployment("web", annotated("standdown/ignore: stripped-without-claim")), webRollout}},
	} {
		for _, function := range []bool{false, true} {
			r := request(c.options, c.in...)
			r.Function, r.PostRenderer = function, !function
			if got := names(render(t, r).Findings); got != c.want {
				t.Errorf("%s, as a function: %t: got %q, want %q", c.name, function, got, c.want)
			}
		}
	}
}

func TestCheckReportsACountUntilItIsTransformed(t *testing.T) {
	rendered := func(mode string) string {
		return string(render(t, request(transform.Options{Mode: mode}, web, webRollout)).Manifests)
	}
	for in, want := range map[string]string{
		sample.Pair("web"):                            "replicas-declared Deployment:6",
		sample.Join(declaring("0"), webRollout):       "",
		sample.Join(declaring("${PODS}"), webRollout): "replicas-declared Deployment:6",
		sample.Join(web, atZero):                      "rollout-at-zero Rollout:29",
		rendered("strip"):                             "",
		rendered("mark"):                              "",
		sample.With(rendered("strip"), "spec:\n", "spec:\n  replicas: 3\n"): "replicas-declared Deployment:10",
	} {
		if findings, err := transform.Check(request(transform.Options{}, in)); err != nil || names(findings) != want {
			t.Errorf("got %q, %v; want %q for\n%s", names(findings), err, want, in)
		}
	}
}

func TestPluginKeepsTheWarningAnnotationCurrent(t *testing.T) {
	warning := func(in string) (string, string) {
		r := request(withHooks, in)
		r.Plugin = true
		out := render(t, r).Manifests
		return sample.Field(sample.Read(t, out).Get(t, "Rollout", "web"), "metadata", "annotations", "standdown/warning"), string(out)
	}
	got, out := warning(sample.Join(web, sample.With(webRollout, "  replicas: 5\n", "")))
	if !strings.HasPrefix(got, "rollout-without-replicas: ") || !strings.Contains(got, "set spec.replicas to 5") {
		t.Errorf("the warning is %q", got)
	}
	if got, _ := warning(sample.With(out, "  workloadRef:", "  replicas: 5\n  workloadRef:")); got != "absent" {
		t.Errorf("once mended, the warning is %q", got)
	}
}

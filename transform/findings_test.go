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
	const toRollout, toDeployment = "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: web}", "{apiVersion: apps/v1, kind: Deployment, name: web}"
	hpa := func(target, spec string) string {
		return "apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: web}\nspec:\n  scaleTargetRef: " + target + "\n  " + spec + "\n"
	}
	keda := func(target, spec string) string {
		return sample.With(hpa(target, spec), "autoscaling/v2", "keda.sh/v1alpha1", "HorizontalPodAutoscaler", "ScaledObject")
	}
	application := func(rule, syncOptions string) string {
		return "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: shop}\nspec:\n  {ignoreDifferences: [{" + rule + "}],\n  syncPolicy: {syncOptions: [" + syncOptions + "]}}\n"
	}
	const pointer, respect = "kind: Deployment, jsonPointers: [/spec/replicas]", "RespectIgnoreDifferences=true"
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
		{
			"an ApplicationSet", []string{sample.With(application("group: apps, "+pointer, ""), "kind: Application", "kind: ApplicationSet", "spec:\n", "spec:\n template:\n  spec:\n ", "\n  sync", "\n   sync")},
			"ignore-rule-incomplete ApplicationSet:7",
		},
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

func TestANoteDoesNotFailAStrictRender(t *testing.T) {
	if got := names(render(t, request(transform.Options{Strict: true}, webRollout)).Findings); got != "deployment-not-rendered Rollout:7" {
		t.Errorf("got %q", got)
	}
}

func TestCheckReportsACountUntilItIsTransformed(t *testing.T) {
	rendered := func(mode string) string {
		return string(render(t, request(transform.Options{Mode: mode}, web, webRollout)).Manifests)
	}
	for in, want := range map[string]string{
		sample.Pair("web"):                      "replicas-declared Deployment:6",
		sample.Join(declaring("0"), webRollout): "",
		rendered("strip"):                       "",
		rendered("mark"):                        "",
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

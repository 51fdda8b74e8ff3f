package e2e

import (
	"slices"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/e2e/tools"
)

func argumentsOf(s *scene.Scene, manifests string) []string {
	s.T.Helper()
	return podOf(s, "standdown", manifests).Spec.Containers[0].Args
}

// webhooksOf reads both kinds of webhook as mutating ones, which have every field of the others.
func webhooksOf(s *scene.Scene, manifests string) (all []admissionv1.MutatingWebhook) {
	s.T.Helper()
	for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} {
		all = append(all, ofKind[admissionv1.MutatingWebhookConfiguration](s, kind, manifests)[0].Webhooks...)
	}
	return all
}

func TestChartGivesTheControllerTheScopeOfTheWebhooks(t *testing.T) {
	s := scene.NewWithoutNamespace(t)
	const scope = `namespaceLabels: {stage: early, tier: web}, excludeNamespaces: [payments, billing], keepUnpaired: false`
	const settings = `deploymentSelector: "team in (a, b)", mode: protect, grace: 1500ms, scaleStandsFor: 1h`
	common := []string{"controller", "--leader-elect", "--exclude-namespaces=payments,billing", "--namespace-selector=stage=early,tier=web",
		"--selector=team in (a, b)", "--mode=protect", "--grace=1500ms", "--scale-stands-for=1h"}
	alone := argumentsOf(s, chartWith(s, "{guard: {enabled: false, "+scope+"}, "+settings+"}"))
	s.ExpectSame("the arguments with no guard", alone, common)

	manifests := chartWith(s, "{guard: {"+scope+"}, "+settings+"}")
	guarded := argumentsOf(s, manifests)
	s.ExpectSame("the guard's further arguments", slices.DeleteFunc(slices.Clone(guarded), func(a string) bool { return slices.Contains(common, a) }),
		[]string{"--guard", "--guard-name", "standdown-guard", "--guard-bind-address=:10250", "--guard-keep-unpaired=false"})
	// With --help the command still parses its flags.
	s.Expect(s.Run("", s.Bed.Standdown, append(guarded, "--help")...), 0)

	const excluded = "matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [payments, billing]}]"
	for _, webhook := range webhooksOf(s, manifests) {
		want := "{matchLabels: {stage: early, tier: web}, " + excluded + "}"
		if webhook.Name == "probe.guard.standdown" {
			want = "{" + excluded + "}"
		}
		expectYAML(s, "the namespaces of "+webhook.Name, webhook.NamespaceSelector, want)
	}
}

func TestChartAndTheExampleOverlayGiveOneScope(t *testing.T) {
	s := scene.NewWithoutNamespace(t)
	overlay := s.RunTool(tools.Kustomize, "", "build", examples+"/guard-for-some-teams")
	chart := renderChart(s, tools.Helm3, "standdown", "standdown", `{mode: protect, guard: {namespaceLabels: {stage: early}}, deploymentSelector: "team in (shop, search)"}`)
	s.Expect(chart, 0)
	s.ExpectSame("the overlay's webhooks", webhooksOf(s, overlay), webhooksOf(s, chart.Stdout))
	s.ExpectSame("the overlay's arguments", slices.Sorted(slices.Values(argumentsOf(s, overlay))), slices.Sorted(slices.Values(argumentsOf(s, chart.Stdout))))
}

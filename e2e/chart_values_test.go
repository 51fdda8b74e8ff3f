package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/e2e/tools"
)

// chartWith renders the release "standdown", which must succeed.
func chartWith(s *scene.Scene, values string) string {
	s.T.Helper()
	r := renderChart(s, tools.Helm3, "standdown", s.NS, values)
	s.Expect(r, 0)
	return r.Stdout
}

func expectYAML[T any](s *scene.Scene, what string, got T, want string) {
	s.T.Helper()
	var decoded T
	s.Must(yaml.UnmarshalStrict([]byte(want), &decoded))
	s.ExpectSame(what, got, decoded)
}

func TestChartIsADependencyThatAConditionSwitches(t *testing.T) {
	s := scene.NewWithoutNamespace(t)
	parent := t.TempDir()
	s.Must(os.CopyFS(filepath.Join(parent, "charts", "standdown"), os.DirFS(ownChart)))
	s.WriteFile(`{apiVersion: v2, name: platform, version: 1.0.0, dependencies: [{name: standdown, version: "*", condition: standdown.enabled}]}`, parent, "Chart.yaml")
	for _, helm := range []tools.Program{tools.Helm3, tools.Helm4} {
		render := func(values string) map[string]any {
			return byName(s, s.RunTool(helm, values, "template", "standdown", parent, "--namespace="+s.NS, "--kube-version=1.34", "--values=-"))
		}
		s.ExpectSame("the chart as a dependency", render("{global: {region: eu}, standdown: {enabled: true}}"), byName(s, chartWith(s, "{}")))
		s.ExpectSame("the number of objects when it is off", len(render("{standdown: {enabled: false}}")), 0)
	}
}

// firstDefaults are the values.yaml of the chart's first version.
const firstDefaults = `
image: {repository: registry.example.com/standdown, tag: v1, digest: "", pullPolicy: ""}
imagePullSecrets: []
scope: cluster
guard: {enabled: true, giveUpAfter: "", namespaceLabels: {}, excludeNamespaces: [kube-system, kube-node-lease], certManager: false}
replicas: 2
extraArgs: []
hostNetwork: false
ports: {guard: 10250, metrics: 8080, probes: 8081, service: 443}
resources: {requests: {cpu: 20m, memory: 128Mi}, limits: {memory: 256Mi}}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}
podLabels: {}
monitoring: {enabled: false, labels: {}}
networkPolicy: {enabled: false, guardFrom: [], metricsFrom: [], apiServerPorts: [443, 6443]}
`

// `helm upgrade --reuse-values` puts the installed chart's defaults in the place of the new chart's.
func TestChartRendersTheSameWithItsFirstVersionsDefaults(t *testing.T) {
	s := scene.NewWithoutNamespace(t)
	chart := t.TempDir()
	s.Must(os.CopyFS(chart, os.DirFS(ownChart)))
	s.WriteFile(firstDefaults, chart, "values.yaml")
	for _, helm := range []tools.Program{tools.Helm3, tools.Helm4} {
		got := s.RunTool(helm, "", "template", "standdown", chart, "--namespace="+s.NS, "--kube-version=1.34")
		s.ExpectSame("the upgraded release", byName(s, got), byName(s, chartWith(s, "{}")))
	}
}

const reviewedValues = `
commonLabels: {owner: platform, app.kubernetes.io/name: other}
serviceAccount: {name: own, annotations: {role: reader}}
podSecurityContext: {fsGroup: 2000}
securityContext: {runAsUser: 1000, readOnlyRootFilesystem: false}
topologySpreadConstraints:
  - {topologyKey: zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}
  - {topologyKey: rack, maxSkew: 2, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {tier: system}}}
extraEnv: [{name: NO_PROXY, value: "*"}]
podDisruptionBudget: {minAvailable: 50%}
guard: {timeoutSeconds: 12, certManager: true, issuerRef: {kind: ClusterIssuer, name: internal}}
monitoring: {enabled: true}
networkPolicy: {enabled: true}
`

func TestChartTakesTheValuesThatAReviewAsksFor(t *testing.T) {
	s := scene.New(t)
	manifests := chartWith(s, reviewedValues)
	objects, err := bed.Objects(manifests)
	s.Must(err)
	const own = "app.kubernetes.io/name: standdown, app.kubernetes.io/instance: standdown"
	var certManagers []*unstructured.Unstructured
	for _, o := range objects {
		labels := o.GetLabels()
		delete(labels, "grafana_dashboard")
		expectYAML(s, "the labels of the "+o.GetKind(), labels, "{owner: platform, "+own+"}")
		switch o.GroupVersionKind().Group {
		case "cert-manager.io":
			certManagers = append(certManagers, o)
		case "monitoring.coreos.com":
			// The bed has no Prometheus Operator.
		case "rbac.authorization.k8s.io", "admissionregistration.k8s.io":
			// Another test may have installed one of that name.
			s.Must(client.IgnoreAlreadyExists(s.Client.Create(s.Ctx, o, client.DryRunAll, client.FieldValidation("Strict"))))
		default:
			s.Must(s.Client.Create(s.Ctx, o, client.DryRunAll, client.FieldValidation("Strict")))
		}
	}
	s.ExpectSame("the number of cert-manager's objects", len(certManagers), 1)
	expectYAML(s, "the Certificate", certManagers[0].Object["spec"],
		"{dnsNames: [standdown-guard."+s.NS+".svc], secretName: standdown-guard, issuerRef: {kind: ClusterIssuer, name: internal}}")

	pod := podOf(s, "standdown", manifests)
	expectYAML(s, "the pod's labels", pod.Labels, "{owner: platform, "+own+"}")
	expectYAML(s, "the pod's security", pod.Spec.SecurityContext, "{fsGroup: 2000, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}")
	expectYAML(s, "the container's security", pod.Spec.Containers[0].SecurityContext,
		"{runAsUser: 1000, readOnlyRootFilesystem: false, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}")
	expectYAML(s, "the environment", pod.Spec.Containers[0].Env, `[{name: GOGC, value: "40"}, {name: NO_PROXY, value: "*"}]`)
	expectYAML(s, "the spread", pod.Spec.TopologySpreadConstraints, `
- {topologyKey: zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {`+own+`}}}
- {topologyKey: rack, maxSkew: 2, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {tier: system}}}`)
	expectYAML(s, "the budget", ofKind[policyv1.PodDisruptionBudget](s, "PodDisruptionBudget", manifests)[0].Spec,
		"{minAvailable: 50%, unhealthyPodEvictionPolicy: AlwaysAllow, selector: {matchLabels: {"+own+"}}}")
	expectYAML(s, "the account's annotations", ofKind[corev1.ServiceAccount](s, "ServiceAccount", manifests)[0].Annotations, "{role: reader}")
	expectAccount(s, manifests, "own")

	for _, webhook := range webhooksOf(s, manifests) {
		want := int32(12)
		if webhook.Name == "probe.guard.standdown" {
			want = 9
		}
		s.ExpectSame("the time-out of "+webhook.Name, *webhook.TimeoutSeconds, want)
	}
}

func expectAccount(s *scene.Scene, manifests, account string) {
	s.T.Helper()
	s.ExpectSame("the pod's account", podOf(s, "standdown", manifests).Spec.ServiceAccountName, account)
	bindings := slices.Concat(ofKind[rbacv1.RoleBinding](s, "RoleBinding", manifests), ofKind[rbacv1.RoleBinding](s, "ClusterRoleBinding", manifests))
	s.ExpectSame("the number of bindings", len(bindings), 4)
	for _, binding := range bindings {
		s.ExpectSame("who is bound by "+binding.Name, binding.Subjects, []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: s.NS, Name: account}})
	}
}

func TestChartLeavesOutWhatIsTurnedOff(t *testing.T) {
	s := scene.NewWithoutNamespace(t)
	manifests := chartWith(s, "{serviceAccount: {create: false, name: theirs}, podDisruptionBudget: {enabled: false}, guard: {certManager: true}}")
	expectAccount(s, manifests, "theirs")
	s.ExpectSame("the number of accounts", len(ofKind[corev1.ServiceAccount](s, "ServiceAccount", manifests)), 0)
	s.ExpectSame("the number of budgets", len(ofKind[policyv1.PodDisruptionBudget](s, "PodDisruptionBudget", manifests)), 0)

	var certificateRules []rbacv1.PolicyRule
	for _, role := range slices.Concat(ofKind[rbacv1.Role](s, "Role", manifests), ofKind[rbacv1.Role](s, "ClusterRole", manifests)) {
		for _, rule := range role.Rules {
			if slices.Contains(rule.Resources, "secrets") || slices.Contains(rule.APIGroups, admissionv1.GroupName) {
				certificateRules = append(certificateRules, rule)
			}
		}
	}
	expectYAML(s, "the rights to the certificate under cert-manager", certificateRules,
		`[{apiGroups: [""], resources: [secrets], resourceNames: [standdown-guard], verbs: [get, list, watch]}]`)
}

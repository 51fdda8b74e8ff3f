package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

const ownChart = "../deploy/chart"

func renderChart(s *scene.Scene, helm tools.Program, release, namespace, values string) scene.Result {
	s.T.Helper()
	path, err := helm.Path()
	s.Must(err)
	return s.Run(values, path, "template", release, ownChart, "--namespace="+namespace, "--kube-version=1.34", "--values=-")
}

var instanceLabel = regexp.MustCompile(`(?m)^ *app.kubernetes.io/instance: standdown\n`)

// byName returns objects by kind and name, less the namespace and the labels that only the chart adds.
func byName(s *scene.Scene, manifests string) map[string]any {
	s.T.Helper()
	objects, err := bed.Objects(instanceLabel.ReplaceAllString(manifests, ""))
	s.Must(err)
	all := map[string]any{}
	for _, o := range objects {
		if !strings.HasSuffix(o.GetKind(), "WebhookConfiguration") {
			unstructured.RemoveNestedField(o.Object, "metadata", "labels")
		}
		if o.GetKind() != "Namespace" {
			all[o.GetKind()+"/"+o.GetName()] = o.Object
		}
	}
	return all
}

func TestChartInstallsWhatTheKustomizationsDo(t *testing.T) {
	s := scene.NewWithoutNamespace(t)
	for values, folders := range map[string][]string{
		"{}":                                     {"guard"},
		"{monitoring: {enabled: true}}":          {"guard", "monitoring"},
		"{guard: {enabled: false}, replicas: 1}": {"controller/cluster"},
		"{mode: observe}":                        {"guard-observe"},
		"{mode: protect}":                        {"guard-protect"},
	} {
		var shipped []string
		for _, folder := range folders {
			manifests, err := s.BuildShipped(s.Ctx, folder)
			s.Must(err)
			shipped = append(shipped, manifests)
		}
		for _, helm := range []tools.Program{tools.Helm3, tools.Helm4} {
			r := renderChart(s, helm, "standdown", "standdown", values)
			s.Expect(r, 0)
			s.ExpectSame("with the values "+values+", the chart", byName(s, r.Stdout), byName(s, strings.Join(shipped, "---\n")))
		}
	}
}

func TestChartRefusesValuesThatCannotWork(t *testing.T) {
	s := scene.NewWithoutNamespace(t)
	for values, message := range map[string]string{
		"{webhook: {enabled: false}}":           "webhook",
		"{scope: everywhere}":                   "scope",
		"{ports: {guard: 70000}}":               "guard",
		"{guard: {giveUpAfter: 2d}}":            "giveUpAfter",
		"{image: {digest: latest}}":             "digest",
		"{hostNetwork: true}":                   "the kubelet has 10250",
		"{serviceAccount: {create: false}}":     "set serviceAccount.name",
		"{guard: {issuerRef: {name: ours}}}":    "set guard.certManager=true",
		"{guard: {timeoutSeconds: 31}}":         "timeoutSeconds",
		"{mode: dry-run}":                       "mode",
		"{grace: 0s}":                           "grace",
		"{grace: 5}":                            "grace",
		`{guard: {excludeNamespaces: ["a,b"]}}`: "excludeNamespaces",
	} {
		s.Expect(renderChart(s, tools.Helm3, "standdown", "standdown", values), 1, message)
	}
}

const everyValue = `
image: {repository: registry.example.com:5000/tools/standdown, tag: v7, pullPolicy: Always}
imagePullSecrets: [{name: registry}]
guard: {giveUpAfter: 1m30s, certManager: true, namespaceLabels: {guarded: "true"}, excludeNamespaces: []}
extraArgs: ["--selector=team in (a, b)"]
hostNetwork: true
ports: {guard: 9443, metrics: 9080, probes: 9081}
priorityClassName: system-cluster-critical
nodeSelector: {pool: system}
tolerations: [{key: system, operator: Exists}]
affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {}}]}}
podLabels: {team: platform}
podAnnotations: {note: "1"}
networkPolicy: {enabled: true, metricsFrom: [{namespaceSelector: {matchLabels: {team: monitoring}}}]}
`

func TestChartIsAcceptedUnderAnyName(t *testing.T) {
	s := scene.New(t)
	accept := func(release, values string) (kinds []string, pod corev1.PodSpec) {
		t.Helper()
		r := renderChart(s, tools.Helm3, release, s.NS, values)
		s.Expect(r, 0)
		objects, err := bed.Objects(r.Stdout)
		s.Must(err)
		for _, o := range objects {
			kinds = append(kinds, o.GetKind())
			// The bed has no cert-manager.
			if o.GroupVersionKind().Group != "cert-manager.io" {
				s.Must(s.Client.Create(s.Ctx, o, client.DryRunAll, client.FieldValidation("Strict")))
			}
		}
		slices.Sort(kinds)
		return slices.Compact(kinds), ofKind[appsv1.Deployment](s, "Deployment", r.Stdout)[0].Spec.Template.Spec
	}

	kinds, pod := accept("1."+strings.Repeat("x", 51), everyValue)
	s.Contains(strings.Join(kinds, " "), "Certificate", "Issuer", "NetworkPolicy")
	s.Contains(strings.Join(pod.Containers[0].Args, " "), "--guard-bind-address=:9443", "--guard-certificate=external",
		"--metrics-bind-address=:9080", "--health-probe-bind-address=:9081", "--selector=team in (a, b)")
	s.ExpectSame("the pod", []any{pod.Containers[0].Image, pod.HostNetwork, pod.PriorityClassName, pod.NodeSelector["pool"], len(pod.Tolerations), len(pod.ImagePullSecrets), pod.Affinity != nil},
		[]any{usersImage, true, "system-cluster-critical", "system", 1, 1, true})

	kinds, pod = accept("shop", "{scope: namespace}")
	s.ExpectSame("the kinds for one namespace", kinds, []string{"Deployment", "Role", "RoleBinding", "ServiceAccount"})
	s.ExpectSame("its arguments", pod.Containers[0].Args, []string{"controller", "--leader-elect", "--namespace=" + s.NS})
}

// chartValues confine the chart's guard to a namespace, and to the Deployments with that name as their team.
const chartValues = `
guard: {namespaceLabels: {kubernetes.io/metadata.name: %[1]s}}
deploymentSelector: team=%[1]s
ports: {service: %[2]s}
podAnnotations: {version: "%[3]d"}
`

// ignoredOnEveryCluster returns the ignoreDifferences of the example that installs the chart.
func ignoredOnEveryCluster(s *scene.Scene) string {
	s.T.Helper()
	var set struct {
		Spec struct {
			Template struct {
				Spec struct{ IgnoreDifferences json.RawMessage }
			}
		}
	}
	s.Must(yaml.Unmarshal([]byte(s.ReadFile(examples, "guard-on-every-cluster", "applicationset.yaml")), &set))
	return string(set.Spec.Template.Spec.IgnoreDifferences)
}

func TestChartIsInstalledKeptSyncedAndRemovedByArgoCD(t *testing.T) {
	s := scene.New(t)
	home, port := *s, bed.FreePort()
	home.NS += "-home"
	s.Must(s.CreateNamespace(s.Ctx, home.NS))
	app, err := s.Bed.NewApp(s.Ctx, home.NS)
	s.Must(err)
	s.Must(os.CopyFS(filepath.Join(app.Repository, "chart"), os.DirFS(ownChart)))
	settings := bed.AppSettings{Source: "{path: chart, helm: {valueFiles: [../values.yaml]}}", SelfHeal: true}
	settings.IgnoreDifferences = ignoredOnEveryCluster(s)
	release := func(version int) {
		t.Helper()
		s.Must(app.Commit(s.Ctx, map[string]string{"values.yaml": fmt.Sprintf(chartValues, s.NS, port, version)}))
		s.Must(app.Configure(s.Ctx, settings))
		status, err := app.Sync(s.Ctx)
		s.Must(err)
		s.ExpectSame("the sync: "+status.OperationState.Message, status.OperationState.Phase, "Succeeded")
		s.Must(app.AwaitGreen(s.Ctx))
	}
	release(1)
	name := "standdown-" + home.NS
	g := s.GuardOf(home.Deployment(name), name+"-guard", port)
	s.Must(g.PointService(s.Ctx))
	s.Must(g.Run(s.Ctx))
	defer g.Kill()

	deployment := bed.Deployment{Replicas: 2, Tag: bed.BrokenTag, Labels: map[string]string{"team": s.NS}}
	s.Apply(deployment.YAML())
	s.Play(scene.Serving)
	s.AwaitCondition(web, pair.ConditionHandedOver, core.Drained)

	leaf, err := agreed(s, g, port)
	s.Must(err)
	bundles := bundlesOf(s, g)
	release(2)
	s.ExpectSame("the bundles after a sync", bundlesOf(s, g), bundles)
	// GKE Autopilot does this.
	s.Kubectl("", "patch", "mutatingwebhookconfiguration", g.Name, "--type=json",
		`--patch=[{"op": "add", "path": "/webhooks/0/namespaceSelector/matchExpressions/0/values/-", "value": "gke-managed-system"}]`)
	deleteSecret(s, g)
	awaitRotation(s, g, leaf, port)
	// Had this found a difference, a sync would have followed.
	s.Must(errors.Join(app.CompareAnew(s.Ctx), app.AwaitGreen(s.Ctx)))
	status, err := app.Status(s.Ctx)
	s.Must(err)
	if status.OperationState.SyncResult.Revision == status.Sync.Revision {
		t.Fatal("the rotation or the provider's edit caused a sync")
	}
	s.Contains(s.Kubectl("", "get", "mutatingwebhookconfiguration", g.Name, "--output=jsonpath={.webhooks[0].namespaceSelector}"), "gke-managed-system")
	s.Apply(deployment.YAML())
	s.ExpectCount(web, 0)

	before := s.Deployment(web).Spec
	s.RunTool(tools.Kubectl, "", "--namespace="+bed.ArgoNamespace, "patch", "application", app.Name, "--type=merge",
		`--patch={"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io"]}}`)
	s.Must(app.Delete(s.Ctx))
	s.Await(func() error {
		named := metav1.ObjectMeta{Name: g.Name}
		for _, o := range []client.Object{
			&admissionv1.MutatingWebhookConfiguration{ObjectMeta: named}, &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: named},
			&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: g.Home, Name: g.Name}},
		} {
			if err := s.Client.Get(s.Ctx, client.ObjectKeyFromObject(o), o); !apierrors.IsNotFound(err) {
				return errors.Join(fmt.Errorf("the %T is left", o), err)
			}
		}
		return nil
	})
	s.ExpectSame("the app's Deployment", s.Deployment(web).Spec, before)
}

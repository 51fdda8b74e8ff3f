package e2e

import (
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

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

const ownChart = "../deploy/chart"

func (s *scene) renderChart(helm tools.Program, release, namespace, values string) result {
	s.t.Helper()
	path, err := helm.Path()
	s.must(err)
	return s.run(values, path, "template", release, ownChart, "--namespace="+namespace, "--kube-version=1.34", "--values=-")
}

var instanceLabel = regexp.MustCompile(`(?m)^ *app.kubernetes.io/instance: standdown\n`)

// byName returns objects by kind and name, less the namespace and the labels that only the chart adds.
func (s *scene) byName(manifests string) map[string]any {
	s.t.Helper()
	objects, err := bed.Objects(instanceLabel.ReplaceAllString(manifests, ""))
	s.must(err)
	all := map[string]any{}
	for _, o := range objects {
		if !strings.HasSuffix(o.GetKind(), "WebhookConfiguration") {
			unstructured.RemoveNestedField(o.Object, "metadata", "labels")
		}
		all[o.GetKind()+"/"+o.GetName()] = o.Object
	}
	delete(all, "Namespace/standdown")
	return all
}

func TestTheChartInstallsWhatTheKustomizationsDo(t *testing.T) {
	s := newSceneWithoutNamespace(t)
	for _, file := range []string{"alerts.yaml", "dashboard.json"} {
		if s.readFile(ownChart, "files", file) != s.readFile("../deploy/monitoring", file) {
			t.Fatalf("a chart cannot read outside its folder: copy deploy/monitoring/%s to deploy/chart/files", file)
		}
	}
	for values, folders := range map[string][]string{
		"{}":                                     {"guard"},
		"{monitoring: {enabled: true}}":          {"guard", "monitoring"},
		"{guard: {enabled: false}, replicas: 1}": {"controller/cluster"},
	} {
		var shipped []string
		for _, folder := range folders {
			manifests, err := s.BuildShipped(s.ctx, folder)
			s.must(err)
			shipped = append(shipped, manifests)
		}
		for _, helm := range []tools.Program{tools.Helm3, tools.Helm4} {
			r := s.renderChart(helm, "standdown", "standdown", values)
			s.expect(r, 0)
			s.expectSame("with the values "+values+", the chart", s.byName(r.stdout), s.byName(strings.Join(shipped, "---\n")))
		}
	}
}

func TestTheChartRefusesValuesThatCannotWork(t *testing.T) {
	s := newSceneWithoutNamespace(t)
	for values, message := range map[string]string{
		"{webhook: {enabled: false}}": "webhook",
		"{scope: everywhere}":         "scope",
		"{ports: {guard: 70000}}":     "guard",
		"{guard: {giveUpAfter: 2d}}":  "giveUpAfter",
		"{image: {digest: latest}}":   "digest",
		"{hostNetwork: true}":         "the kubelet has 10250",
	} {
		s.expect(s.renderChart(tools.Helm3, "standdown", "standdown", values), 1, message)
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

func TestTheAPIServerAcceptsTheChartUnderAnyName(t *testing.T) {
	s := newScene(t)
	accept := func(release, values string) (kinds []string, pod corev1.PodSpec) {
		t.Helper()
		r := s.renderChart(tools.Helm3, release, s.ns, values)
		s.expect(r, 0)
		objects, err := bed.Objects(r.stdout)
		s.must(err)
		for _, o := range objects {
			kinds = append(kinds, o.GetKind())
			// The bed has no cert-manager.
			if o.GroupVersionKind().Group != "cert-manager.io" {
				s.must(s.Client.Create(s.ctx, o, client.DryRunAll, client.FieldValidation("Strict")))
			}
		}
		slices.Sort(kinds)
		return slices.Compact(kinds), ofKind[appsv1.Deployment](s, "Deployment", r.stdout)[0].Spec.Template.Spec
	}

	kinds, pod := accept("1."+strings.Repeat("x", 51), everyValue)
	s.contains(strings.Join(kinds, " "), "Certificate", "Issuer", "NetworkPolicy")
	s.contains(strings.Join(pod.Containers[0].Args, " "), "--guard-bind-address=:9443", "--guard-certificate=external", "--guard-give-up-after=1m30s",
		"--metrics-bind-address=:9080", "--health-probe-bind-address=:9081", "--selector=team in (a, b)")
	s.expectSame("the pod", []any{pod.Containers[0].Image, pod.HostNetwork, pod.PriorityClassName, pod.NodeSelector["pool"], len(pod.Tolerations), len(pod.ImagePullSecrets), pod.Affinity != nil},
		[]any{usersImage, true, "system-cluster-critical", "system", 1, 1, true})

	kinds, pod = accept("shop", "{scope: namespace}")
	s.expectSame("the kinds for one namespace", kinds, []string{"Deployment", "Role", "RoleBinding", "ServiceAccount"})
	s.expectSame("its arguments", pod.Containers[0].Args, []string{"controller", "--leader-elect", "--namespace=" + s.ns})
}

// chartValues confine the chart's guard to a namespace, and to the Deployments with that name as their team.
const chartValues = `
guard: {namespaceLabels: {kubernetes.io/metadata.name: %[1]s}}
extraArgs: [--selector=team=%[1]s]
ports: {service: %[2]s}
podAnnotations: {version: "%[3]d"}
`

func TestArgoCDInstallsTheChartKeepsItSyncedAndRemovesIt(t *testing.T) {
	s := newScene(t)
	home, port := *s, bed.FreePort()
	home.ns += "-home"
	s.must(s.CreateNamespace(s.ctx, home.ns))
	app, err := s.NewApp(s.ctx, home.ns)
	s.must(err)
	s.must(os.CopyFS(filepath.Join(app.Repository, "chart"), os.DirFS(ownChart)))
	settings := bed.AppSettings{Source: "{path: chart, helm: {valueFiles: [../values.yaml]}}", SelfHeal: true}
	release := func(version int) {
		t.Helper()
		s.must(app.Commit(s.ctx, map[string]string{"values.yaml": fmt.Sprintf(chartValues, s.ns, port, version)}))
		s.must(app.Configure(s.ctx, settings))
		status, err := app.Sync(s.ctx)
		s.must(err)
		s.expectSame("the sync: "+status.OperationState.Message, status.OperationState.Phase, "Succeeded")
		s.must(app.AwaitGreen(s.ctx))
	}
	release(1)
	name := "standdown-" + home.ns
	g := s.GuardOf(home.deployment(name), name+"-guard", port)
	s.must(g.PointService(s.ctx))
	s.must(g.Run(s.ctx))
	defer g.Kill()

	deployment := bed.Deployment{Replicas: 2, Tag: bed.BrokenTag, Labels: map[string]string{"team": s.ns}}
	s.apply(deployment.YAML())
	s.play(serving)
	s.awaitCondition(web, pair.ConditionHandedOver, core.Drained)

	leaf, err := s.agreed(g, port)
	s.must(err)
	bundles := s.bundles(g)
	release(2)
	s.expectSame("the bundles after a sync", s.bundles(g), bundles)
	s.deleteSecret(g)
	s.awaitRotation(g, leaf, port)
	// Had this found a difference, a sync would have followed.
	s.must(errors.Join(app.CompareAnew(s.ctx), app.AwaitGreen(s.ctx)))
	status, err := app.Status(s.ctx)
	s.must(err)
	if status.OperationState.SyncResult.Revision == status.Sync.Revision {
		t.Fatal("the rotation caused a sync")
	}
	s.apply(deployment.YAML())
	s.expectCount(web, 0)

	before := s.deployment(web).Spec
	s.runTool(tools.Kubectl, "", "--namespace="+bed.ArgoNamespace, "patch", "application", app.Name, "--type=merge",
		`--patch={"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io"]}}`)
	s.must(app.Delete(s.ctx))
	s.await(func() error {
		named := metav1.ObjectMeta{Name: g.Name}
		for _, o := range []client.Object{
			&admissionv1.MutatingWebhookConfiguration{ObjectMeta: named}, &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: named},
			&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: g.Home, Name: g.Name}},
		} {
			if err := s.Client.Get(s.ctx, client.ObjectKeyFromObject(o), o); !apierrors.IsNotFound(err) {
				return errors.Join(fmt.Errorf("the %T is left", o), err)
			}
		}
		return nil
	})
	s.expectSame("the app's Deployment", s.deployment(web).Spec, before)
}

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

const examples = "../examples"

// exampleApplication is as much of an Application as the bed needs to sync it.
type exampleApplication struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Source      json.RawMessage         `json:"source"`
		Destination struct{ Server string } `json:"destination"`
		SyncPolicy  struct {
			SyncOptions []string `json:"syncOptions"`
		} `json:"syncPolicy"`
	} `json:"spec"`
}

// syncExample syncs an Application's source and options, from a repository with the examples and these files.
func syncExample(s *scene.Scene, example string, files map[string]string) *bed.App {
	s.T.Helper()
	var application exampleApplication
	s.Must(yaml.Unmarshal([]byte(s.ReadFile(examples, example, "application.yaml")), &application))
	app := s.NewApp(bed.AppSettings{Source: string(application.Spec.Source), SyncOptions: application.Spec.SyncPolicy.SyncOptions})
	s.Must(os.CopyFS(filepath.Join(app.Repository, "examples"), os.DirFS(examples)))
	s.Must(app.Release(s.Ctx, files))
	return app
}

// expectProtected checks that the hooks ran, and that the Rollout alone runs the image.
func expectProtected(s *scene.Scene, app *bed.App, pods int, image string) *appsv1.Deployment {
	s.T.Helper()
	s.AwaitPods(0, pods)
	s.Must(app.AwaitGreen(s.Ctx))
	d := s.Deployment(web)
	s.ExpectSame("the image", d.Spec.Template.Spec.Containers[0].Image, image)
	s.ExpectSame("the label", d.Labels[pair.LabelManaged], "true")
	// Only mark mode has a PostSync hook.
	hooks := 1
	if d.Labels[pair.LabelMode] == pair.ModeMark {
		hooks = 2
	}
	if runs := s.HookRuns(s.NS); len(runs) != hooks || slices.ContainsFunc(runs, func(r bed.HookRun) bool { return r.Failed }) {
		s.T.Fatalf("want %d hooks that went well, got %+v", hooks, runs)
	}
	return d
}

func TestExamplesOfThePlugin(t *testing.T) {
	t.Parallel()
	for example, want := range map[string]struct {
		pods                  int
		image, declared, mode string
	}{
		"directory": {pods: 5, image: "nginx:1.28", declared: "5"},
		"kustomize": {pods: 4, image: "nginx:1.29", declared: "2"},
		"helm":      {pods: 3, image: "nginx:1.29", declared: "3"},
		"mark":      {pods: 5, image: "nginx:1.28", mode: "mark"},
	} {
		t.Run(example, func(t *testing.T) {
			s := scene.NewWithoutNamespace(t)
			d := expectProtected(s, syncExample(s, example, nil), want.pods, want.image)
			s.ExpectSame("the recorded count", d.Annotations["standdown/declared-replicas"], want.declared)
			s.ExpectSame("the mode", d.Labels["standdown/mode"], want.mode)
		})
	}
}

func TestExampleOfTheGuard(t *testing.T) {
	s := scene.New(t)
	s.StartOwnGuard()
	app := syncExample(s, "guard", nil)
	s.AwaitPods(0, 5)
	s.AwaitCondition(web, pair.ConditionHandedOver, core.Drained)
	s.Must(app.AwaitGreen(s.Ctx))

	const file = "examples/guard/manifests/deployment.yaml"
	s.Must(app.Release(s.Ctx, map[string]string{file: strings.Replace(s.ReadFile("..", file), "nginx:1.28", "nginx:1.29", 1)}))
	s.ExpectCount(web, 0)

	// What the examples' README says of it.
	s.Expect(s.Run("", s.Bed.Standdown, "check", examples+"/guard/manifests"), 1)
	s.Expect(s.Run("", s.Bed.Standdown, "check", examples+"/guard/manifests", "--guarded"), 0)
}

func TestExampleOfTheKRMFunction(t *testing.T) {
	s := scene.NewWithoutNamespace(t)
	rendered := s.RunTool(tools.Kustomize, "", "build", "--enable-alpha-plugins", "--enable-exec", examples+"/krm-function/source")
	app := syncExample(s, "krm-function", bed.Files(strings.ReplaceAll(rendered, "registry.example.com/standdown:v1", bed.HookImage)))
	s.ExpectSame("the recorded count", expectProtected(s, app, 2, "nginx:1.28").Annotations["standdown/declared-replicas"], "2")
}

func TestExampleOfTheControllerAlone(t *testing.T) {
	s := scene.NewWithoutNamespace(t)
	app := syncExample(s, "controller-only", nil)
	s.AwaitPhase(web, "Healthy")
	s.AwaitPods(1, 3)

	controller, err := s.Spawn(s.NS, s.Bed.Standdown, nil, "controller", "--namespace="+s.NS, "--metrics-bind-address=0", "--health-probe-bind-address=0")
	s.Must(err)
	defer controller.Kill()
	s.AwaitPods(0, 3)
	s.Must(app.AwaitGreen(s.Ctx))
}

func TestExampleApplicationsAreValidAndTheSetsGenerateThem(t *testing.T) {
	s := scene.NewOnOwnBed(t, bed.APIServer)
	s.Must(s.CreateNamespace(s.Ctx, bed.ArgoNamespace))
	s.Must(s.InstallCRDs(s.Ctx, tools.ArgoCD))
	kubectl, err := tools.Kubectl.Path()
	s.Must(err)
	validate := func(manifest string) scene.Result {
		return s.Run(manifest, kubectl, "create", "--dry-run=server", "--validate=strict", "--filename=-")
	}
	folders, err := os.ReadDir(examples)
	s.Must(err)
	for _, folder := range slices.DeleteFunc(folders, func(e os.DirEntry) bool { return !e.IsDir() }) {
		files, err := filepath.Glob(filepath.Join(examples, folder.Name(), "application*.yaml"))
		s.Must(err)
		s.ExpectSame("the number of Applications in "+folder.Name(), len(files), 1)
		s.Expect(validate(s.ReadFile(files[0])), 0, "created")
		s.Contains(s.ReadFile(examples, "README.md"), fmt.Sprintf("[%s](%[1]s)", folder.Name()))
	}
	s.Expect(validate(strings.Replace(s.ReadFile(examples, "helm", "application.yaml"), "parameters:", "parameter:", 1)), 1, "unknown field")

	got, guards := map[string]string{}, map[string]string{}
	sets := s.ReadFile(examples, "applicationset", "applicationset.yaml") + "---\n" + s.ReadFile(examples, "guard-on-every-cluster", "applicationset.yaml")
	for _, application := range generateApplications(s, sets+secondCluster, 4) {
		var source struct {
			Path   string
			Plugin struct{ Parameters json.RawMessage }
			Helm   struct {
				ReleaseName  string
				ValuesObject json.RawMessage
			}
		}
		s.Must(json.Unmarshal(application.Spec.Source, &source))
		if source.Helm.ReleaseName != "" {
			manifests := s.RunTool(tools.Helm3, string(source.Helm.ValuesObject), "template", source.Helm.ReleaseName, filepath.Join("..", source.Path), "--kube-version=1.34", "--values=-")
			s.Contains(manifests, "kind: MutatingWebhookConfiguration")
			guards[application.Name] = application.Spec.Destination.Server
			continue
		}
		generate := s.Command(s.Ctx, s.Bed.Standdown, "generate")
		generate.Dir = filepath.Join("..", source.Path)
		generate.Env = append(generate.Env, "STANDDOWN_HOOK_IMAGE="+bed.HookImage, "ARGOCD_APP_SOURCE_PATH="+source.Path, "ARGOCD_APP_PARAMETERS="+string(source.Plugin.Parameters))
		generate.Stderr = t.Output()
		manifests, err := generate.Output()
		s.Must(err)
		d, r := ofKind[appsv1.Deployment](s, "Deployment", string(manifests))[0], ofKind[pair.Rollout](s, "Rollout", string(manifests))[0]
		s.ExpectSame("the Deployment's count", d.Spec.Replicas, (*int32)(nil))
		got[application.Name] = fmt.Sprint(*r.Spec.Replicas, " of ", d.Spec.Template.Spec.Containers[0].Image)
	}
	s.ExpectSame("what the Rollouts run", got, map[string]string{"web-staging": "2 of nginx:1.29", "web-production": "4 of nginx:1.28"})
	s.ExpectSame("where the guard goes", guards, map[string]string{"standdown-in-cluster": "https://kubernetes.default.svc", "standdown-east": "https://east.example.com"})
}

const secondCluster = `---
apiVersion: v1
kind: Secret
metadata: {name: east, labels: {argocd.argoproj.io/secret-type: cluster}}
stringData: {name: east, server: "https://east.example.com"}
`

// generateApplications has Argo CD's own ApplicationSet controller expand a set.
func generateApplications(s *scene.Scene, set string, want int) []exampleApplication {
	s.T.Helper()
	s.Must(s.Bed.Apply(s.Ctx, bed.ArgoNamespace, set+`---
{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, labels: {app.kubernetes.io/part-of: argocd}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: argocd-secret, labels: {app.kubernetes.io/part-of: argocd}}, stringData: {server.secretkey: test}}
---
{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: default}, spec: {}}
`))
	argocd, err := tools.ArgoCD.Path()
	s.Must(err)
	controller, err := s.Spawn("applicationset", argocd, []string{"ARGOCD_BINARY_NAME=argocd-applicationset-controller", "ARGOCD_FAKE_IN_CLUSTER=true"},
		"--namespace="+bed.ArgoNamespace, "--metrics-addr=0", "--probe-addr=0",
		"--webhook-addr="+bed.Loopback(bed.FreePort()), "--argocd-repo-server="+bed.Loopback(bed.FreePort()))
	s.Must(err)
	var list struct{ Items []exampleApplication }
	s.Await(func() error {
		body, err := s.Clientset.RESTClient().Get().AbsPath("/apis/argoproj.io/v1alpha1/applications").DoRaw(s.Ctx)
		s.Must(err)
		if s.Must(json.Unmarshal(body, &list)); len(list.Items) != want {
			return fmt.Errorf("want %d Applications, got %d: %s", want, len(list.Items), controller.Log())
		}
		return nil
	})
	return list.Items
}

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
	"github.com/standdown/standdown/e2e/tools"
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
func (s *scene) syncExample(example string, files map[string]string) *bed.App {
	s.t.Helper()
	var application exampleApplication
	s.must(yaml.Unmarshal([]byte(s.readFile(examples, example, "application.yaml")), &application))
	app := s.newApp(bed.AppSettings{Source: string(application.Spec.Source), SyncOptions: application.Spec.SyncPolicy.SyncOptions})
	s.must(os.CopyFS(filepath.Join(app.Repository, "examples"), os.DirFS(examples)))
	s.must(app.Release(s.ctx, files))
	return app
}

// expectProtected checks that the hooks ran, and that the Rollout alone runs the image.
func (s *scene) expectProtected(app *bed.App, pods int, image string) *appsv1.Deployment {
	s.t.Helper()
	s.awaitPods(0, pods)
	s.must(app.AwaitGreen(s.ctx))
	d := s.deployment(web)
	s.expectSame("the image", d.Spec.Template.Spec.Containers[0].Image, image)
	s.expectSame("the label", d.Labels[pair.LabelManaged], "true")
	// Only mark mode has a PostSync hook.
	hooks := 1
	if d.Labels[pair.LabelMode] == pair.ModeMark {
		hooks = 2
	}
	if runs := s.HookRuns(s.ns); len(runs) != hooks || slices.ContainsFunc(runs, func(r bed.HookRun) bool { return r.Failed }) {
		s.t.Fatalf("want %d hooks that went well, got %+v", hooks, runs)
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
			s := newSceneWithoutNamespace(t)
			d := s.expectProtected(s.syncExample(example, nil), want.pods, want.image)
			s.expectSame("the recorded count", d.Annotations["standdown/declared-replicas"], want.declared)
			s.expectSame("the mode", d.Labels["standdown/mode"], want.mode)
		})
	}
}

func TestExampleOfTheKRMFunction(t *testing.T) {
	s := newSceneWithoutNamespace(t)
	rendered := s.runTool(tools.Kustomize, "", "build", "--enable-alpha-plugins", "--enable-exec", examples+"/krm-function/source")
	app := s.syncExample("krm-function", bed.Files(strings.ReplaceAll(rendered, "registry.example.com/standdown:v1", bed.HookImage)))
	s.expectSame("the recorded count", s.expectProtected(app, 2, "nginx:1.28").Annotations["standdown/declared-replicas"], "2")
}

func TestExampleOfTheControllerAlone(t *testing.T) {
	s := newSceneWithoutNamespace(t)
	app := s.syncExample("controller-only", nil)
	s.awaitPhase(web, "Healthy")
	s.awaitPods(1, 3)

	controller, err := s.Spawn(s.ns, s.Standdown, nil, "controller", "--namespace="+s.ns, "--metrics-bind-address=0", "--health-probe-bind-address=0")
	s.must(err)
	defer controller.Kill()
	s.awaitPods(0, 3)
	s.must(app.AwaitGreen(s.ctx))
}

func TestExampleApplicationsAreValidAndTheSetsGenerateThem(t *testing.T) {
	s := newOwnBed(t, bed.APIServer)
	s.must(s.CreateNamespace(s.ctx, bed.ArgoNamespace))
	s.must(s.InstallCRDs(s.ctx, tools.ArgoCD))
	kubectl, err := tools.Kubectl.Path()
	s.must(err)
	validate := func(manifest string) result {
		return s.run(manifest, kubectl, "create", "--dry-run=server", "--validate=strict", "--filename=-")
	}
	folders, err := os.ReadDir(examples)
	s.must(err)
	for _, folder := range slices.DeleteFunc(folders, func(e os.DirEntry) bool { return !e.IsDir() }) {
		files, err := filepath.Glob(filepath.Join(examples, folder.Name(), "application*.yaml"))
		s.must(err)
		s.expectSame("the number of Applications in "+folder.Name(), len(files), 1)
		s.expect(validate(s.readFile(files[0])), 0, "created")
		s.contains(s.readFile(examples, "README.md"), fmt.Sprintf("[%s](%[1]s)", folder.Name()))
	}
	s.expect(validate(strings.Replace(s.readFile(examples, "helm", "application.yaml"), "parameters:", "parameter:", 1)), 1, "unknown field")

	got, guards := map[string]string{}, map[string]string{}
	sets := s.readFile(examples, "applicationset", "applicationset.yaml") + "---\n" + s.readFile(examples, "guard-on-every-cluster", "applicationset.yaml")
	for _, application := range s.generateApplications(sets+secondCluster, 4) {
		var source struct {
			Path   string
			Plugin struct{ Parameters json.RawMessage }
			Helm   struct {
				ReleaseName  string
				ValuesObject json.RawMessage
			}
		}
		s.must(json.Unmarshal(application.Spec.Source, &source))
		if source.Helm.ReleaseName != "" {
			manifests := s.runTool(tools.Helm3, string(source.Helm.ValuesObject), "template", source.Helm.ReleaseName, filepath.Join("..", source.Path), "--kube-version=1.34", "--values=-")
			s.contains(manifests, "kind: MutatingWebhookConfiguration")
			guards[application.Name] = application.Spec.Destination.Server
			continue
		}
		generate := s.Command(s.ctx, s.Standdown, "generate")
		generate.Dir = filepath.Join("..", source.Path)
		generate.Env = append(generate.Env, "STANDDOWN_HOOK_IMAGE="+bed.HookImage, "ARGOCD_APP_SOURCE_PATH="+source.Path, "ARGOCD_APP_PARAMETERS="+string(source.Plugin.Parameters))
		generate.Stderr = t.Output()
		manifests, err := generate.Output()
		s.must(err)
		d, r := ofKind[appsv1.Deployment](s, "Deployment", string(manifests))[0], ofKind[pair.Rollout](s, "Rollout", string(manifests))[0]
		s.expectSame("the Deployment's count", d.Spec.Replicas, (*int32)(nil))
		got[application.Name] = fmt.Sprint(*r.Spec.Replicas, " of ", d.Spec.Template.Spec.Containers[0].Image)
	}
	s.expectSame("what the Rollouts run", got, map[string]string{"web-staging": "2 of nginx:1.29", "web-production": "4 of nginx:1.28"})
	s.expectSame("where the guard goes", guards, map[string]string{"standdown-in-cluster": "https://kubernetes.default.svc", "standdown-east": "https://east.example.com"})
}

const secondCluster = `---
apiVersion: v1
kind: Secret
metadata: {name: east, labels: {argocd.argoproj.io/secret-type: cluster}}
stringData: {name: east, server: "https://east.example.com"}
`

// generateApplications has Argo CD's own ApplicationSet controller expand a set.
func (s *scene) generateApplications(set string, want int) []exampleApplication {
	s.t.Helper()
	s.must(s.Apply(s.ctx, bed.ArgoNamespace, set+`---
{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, labels: {app.kubernetes.io/part-of: argocd}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: argocd-secret, labels: {app.kubernetes.io/part-of: argocd}}, stringData: {server.secretkey: test}}
---
{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: default}, spec: {}}
`))
	argocd, err := tools.ArgoCD.Path()
	s.must(err)
	controller, err := s.Spawn("applicationset", argocd, []string{"ARGOCD_BINARY_NAME=argocd-applicationset-controller", "ARGOCD_FAKE_IN_CLUSTER=true"},
		"--namespace="+bed.ArgoNamespace, "--metrics-addr=0", "--probe-addr=0",
		"--webhook-addr="+bed.Loopback(bed.FreePort()), "--argocd-repo-server="+bed.Loopback(bed.FreePort()))
	s.must(err)
	var list struct{ Items []exampleApplication }
	s.await(func() error {
		body, err := s.Clientset.RESTClient().Get().AbsPath("/apis/argoproj.io/v1alpha1/applications").DoRaw(s.ctx)
		s.must(err)
		if s.must(json.Unmarshal(body, &list)); len(list.Items) != want {
			return fmt.Errorf("want %d Applications, got %d: %s", want, len(list.Items), controller.Log())
		}
		return nil
	})
	return list.Items
}

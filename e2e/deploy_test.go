package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/diff"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/tools"
)

const (
	repoServer = "argocd-repo-server"
	usersImage = "registry.example.com:5000/tools/standdown:v7"
	// The kustomization of docs/install.md.
	argoKustomization = "namespace: argocd\nresources: [install.yaml]\ncomponents: [../deploy/sidecar, ../deploy/ignore-rule]\n"
)

// runTool runs a test program that must succeed, and returns its stdout.
func (s *scene) runTool(program tools.Program, stdin string, args ...string) string {
	s.t.Helper()
	path, err := program.Path()
	s.must(err)
	r := s.run(stdin, path, args...)
	s.expect(r, 0)
	return r.stdout
}

func (s *scene) readFile(path ...string) string {
	s.t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	s.must(err)
	return string(content)
}

func (s *scene) writeFile(content string, path ...string) {
	s.t.Helper()
	file := filepath.Join(path...)
	s.must(os.MkdirAll(filepath.Dir(file), 0o750))
	s.must(os.WriteFile(file, []byte(content), 0o600))
}

// ofKind decodes the objects of one kind in a stream.
func ofKind[T any](s *scene, kind, manifests string) []T {
	s.t.Helper()
	objects, err := bed.Objects(manifests)
	s.must(err)
	var all []T
	for _, o := range objects {
		if o.GetKind() == kind {
			var typed T
			s.must(runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &typed))
			all = append(all, typed)
		}
	}
	return all
}

func (s *scene) podOf(deployment, manifests string) corev1.PodTemplateSpec {
	s.t.Helper()
	for _, d := range ofKind[appsv1.Deployment](s, "Deployment", manifests) {
		if d.Name == deployment {
			return d.Spec.Template
		}
	}
	s.t.Fatalf("no Deployment %s", deployment)
	return corev1.PodTemplateSpec{}
}

func (s *scene) expectSame(what string, got, want any) {
	s.t.Helper()
	if !equality.Semantic.DeepEqual(got, want) {
		s.t.Fatalf("%s differs:\n%s", what, diff.Diff(want, got))
	}
}

// newInstall returns a user's folder: deploy, with the image set, and argocd, with one of the pinned
// Argo CD's install manifests.
func (s *scene) newInstall(manifests string) string {
	s.t.Helper()
	dir := s.t.TempDir()
	s.must(os.CopyFS(filepath.Join(dir, "deploy"), os.DirFS("../deploy")))
	source, err := tools.ArgoCD.Source(s.ctx)
	s.must(err)
	s.writeFile(s.readFile(source, "manifests", manifests), dir, "argocd", "install.yaml")
	s.writeFile(argoKustomization, dir, "argocd", "kustomization.yaml")

	kustomize, err := tools.Kustomize.Path()
	s.must(err)
	edit := s.Command(s.ctx, kustomize, "edit", "set", "image", "standdown="+usersImage)
	edit.Dir = filepath.Join(dir, "deploy", "image")
	s.must(edit.Run())
	return dir
}

func (s *scene) buildInstall(dir ...string) string {
	s.t.Helper()
	return s.runTool(tools.Kubectl, "", "kustomize", filepath.Join(dir...))
}

// expectSidecar checks that a repo server's pod has the plugin, and is otherwise the stock one.
func (s *scene) expectSidecar(pod, stock corev1.PodTemplateSpec, image string) {
	s.t.Helper()
	containers, inits := pod.Spec.Containers, pod.Spec.InitContainers
	s.expectSame("Argo CD's containers", withoutAskpass(containers[:len(containers)-1]), stock.Spec.Containers)
	s.expectSame("Argo CD's init containers", inits[:len(inits)-1], stock.Spec.InitContainers)
	sidecar, install := containers[len(containers)-1], inits[len(inits)-1]
	s.expectSame("the sidecar's image", sidecar.Image, stock.Spec.Containers[0].Image)
	s.expectSame("the init container's image", install.Image, image)
	s.expectSame("the init container's arguments", install.Args, []string{"install-plugin", install.VolumeMounts[0].MountPath})

	annotation := strings.Split(sidecar.Env[0].ValueFrom.FieldRef.FieldPath, "'")[1]
	s.expectSame("the hooks' image", sidecar.Env[0].Name+"="+pod.Annotations[annotation], "STANDDOWN_HOOK_IMAGE="+image)

	mounts := func(c corev1.Container) map[string]string {
		volumes := map[string]string{}
		for _, m := range c.VolumeMounts {
			volumes[m.MountPath] = filepath.Join(m.Name, m.SubPath)
		}
		return volumes
	}
	const sockets, binaries = "/home/argocd/cmp-server/plugins", "/var/run/argocd"
	const hosts, authorities = "/app/config/ssh", "/app/config/tls"
	askpass := filepath.Dir(containers[0].Env[slices.IndexFunc(containers[0].Env, isAskpassVariable)].Value)
	s.expectSame("the sidecar's mounts", mounts(sidecar), map[string]string{
		sockets:     mounts(containers[0])[sockets],
		binaries:    mounts(inits[0])[binaries],
		hosts:       mounts(containers[0])[hosts],
		authorities: mounts(containers[0])[authorities],
		askpass:     mounts(containers[0])[askpass],
		"/home/argocd/cmp-server/config/plugin.yaml": install.VolumeMounts[0].Name + "/plugin.yaml",
		"/usr/local/bin/standdown":                   install.VolumeMounts[0].Name + "/standdown",
		"/tmp":                                       "standdown-tmp",
	})
}

// admit asks the API server whether it would create a pod in a namespace that enforces restricted.
func (s *scene) admit(template corev1.PodTemplateSpec) error {
	s.t.Helper()
	s.kubectl("", "label", "--overwrite", "namespace", s.ns, "pod-security.kubernetes.io/enforce=restricted")
	s.apply(fmt.Sprintf("---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s}}", template.Spec.ServiceAccountName))
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.ns, Name: "probe", Labels: template.Labels, Annotations: template.Annotations}, Spec: template.Spec}
	return s.Client.Create(s.ctx, pod, client.DryRunAll)
}

// expectRestricted checks that the pod is admitted, and is not once its last container keeps its capabilities.
func (s *scene) expectRestricted(template corev1.PodTemplateSpec) {
	s.t.Helper()
	lax := template.DeepCopy()
	lax.Spec.Containers[len(lax.Spec.Containers)-1].SecurityContext.Capabilities = nil
	s.await(func() error {
		if err := s.admit(*lax); err == nil || !strings.Contains(err.Error(), `violates PodSecurity "restricted`) {
			return fmt.Errorf("want a lax pod refused by Pod Security, got: %w", err)
		}
		return nil
	})
	s.must(s.admit(template))
}

func TestTheAPIServerAcceptsTheInstallAndItsPodsAreRestricted(t *testing.T) {
	s := newOwnBed(t, bed.APIServer)
	dir := s.newInstall("install.yaml")
	s.must(s.CreateNamespace(s.ctx, bed.ArgoNamespace))
	apply := func(manifests string, flags ...string) {
		s.runTool(tools.Kubectl, manifests, append([]string{"apply", "--server-side", "--validate=strict", "--filename=-"}, flags...)...)
	}

	argo := s.buildInstall(dir, "argocd")
	apply(argo)
	s.expectSidecar(s.podOf(repoServer, argo), s.podOf(repoServer, s.readFile(dir, "argocd", "install.yaml")), usersImage)
	s.expectRestricted(s.podOf(repoServer, argo))
	s.contains(s.runTool(tools.Kubectl, "", "get", "configmap/argocd-cm", "--namespace=argocd", "--output=yaml"), `["standdown/mode"] == "mark"`, "resource.exclusions")

	// The guard goes over the controller, as it does in an upgrade.
	for _, install := range [][2]string{{"controller/namespace", s.ns}, {"controller/cluster", "standdown"}, {"guard", "standdown"}} {
		manifests, namespace := s.buildInstall(dir, "deploy", install[0]), install[1]
		apply(manifests, "--namespace="+namespace)
		pod := s.podOf("standdown", manifests)
		s.expectSame("the controller's image", pod.Spec.Containers[0].Image, usersImage)
		s.expectSame("the user, which OpenShift picks", pod.Spec.SecurityContext.RunAsUser, (*int64)(nil))
		s.expectRestricted(pod)
	}
	apply(s.buildInstall(dir, "deploy", "policy"))

	jobs := ofKind[batchv1.Job](s, "Job", s.standdown("render", "../examples/directory/manifests", "--hooks=always", "--hook-image="+usersImage).stdout)
	s.expectSame("the number of hooks", len(jobs), 2)
	for _, job := range jobs {
		s.expectRestricted(job.Spec.Template)
	}
}

func TestTheSidecarFitsTheHighAvailabilityInstall(t *testing.T) {
	s := newSceneWithoutNamespace(t)
	dir := s.newInstall("ha/namespace-install.yaml")
	s.expectSidecar(s.podOf(repoServer, s.buildInstall(dir, "argocd")), s.podOf(repoServer, s.readFile(dir, "argocd", "install.yaml")), usersImage)
}

func TestAnOuterKustomizationsImagesReachTheSidecarAndTheHooks(t *testing.T) {
	s := newSceneWithoutNamespace(t)
	dir := s.newInstall("namespace-install.yaml")
	stock := s.podOf(repoServer, s.readFile(dir, "argocd", "install.yaml"))
	argoImage, _, _ := strings.Cut(stock.Spec.Containers[0].Image, ":")
	name, _ := strings.CutSuffix(usersImage, ":v7")
	digest := "sha256:" + strings.Repeat("7", 64)
	s.writeFile(fmt.Sprintf("resources: [../argocd, ../deploy/controller/cluster]\nimages: [{name: %q, newTag: v9}, {name: %q, digest: %q}]\n", argoImage, name, digest),
		dir, "outer", "kustomization.yaml")

	manifests := s.runTool(tools.Kustomize, "", "build", filepath.Join(dir, "outer"))
	stock.Spec.Containers[0].Image, stock.Spec.InitContainers[0].Image = argoImage+":v9", argoImage+":v9"
	s.expectSidecar(s.podOf(repoServer, manifests), stock, name+"@"+digest)
	s.expectSame("the controller's image", s.podOf("standdown", manifests).Spec.Containers[0].Image, name+"@"+digest)
}

// The community chart is not a Go module, so it cannot be pinned. This one takes the same values in
// the same way: containers are templates, and volumes and settings are not.
const (
	standInValues = `
global: {image: {repository: registry.example.com/argocd, tag: ""}}
repoServer: {image: {repository: "", tag: ""}}
`
	standInTemplate = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: argocd-repo-server}
spec:
  template:
    spec:
      initContainers: {{ tpl (toYaml .Values.repoServer.initContainers) . | nindent 8 }}
      containers: {{ tpl (toYaml .Values.repoServer.extraContainers) . | nindent 8 }}
      volumes: {{ toYaml .Values.repoServer.volumes | nindent 8 }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm}
data: {{ toYaml .Values.configs.cm | nindent 2 }}
`
)

func TestTheChartValuesSayWhatTheComponentsDo(t *testing.T) {
	s := newSceneWithoutNamespace(t)
	dir := s.newInstall("namespace-install.yaml")
	chart := filepath.Join(dir, "chart")
	s.writeFile("{apiVersion: v2, name: argo-cd, version: 1.0.0, appVersion: v3}", chart, "Chart.yaml")
	s.writeFile(standInValues, chart, "values.yaml")
	s.writeFile(standInTemplate, chart, "templates", "all.yaml")
	template := []string{"template", chart, "--values=../deploy/sidecar/values.yaml", "--values=../deploy/ignore-rule/values.yaml"}
	helm, err := tools.Helm3.Path()
	s.must(err)
	s.expect(s.run("", helm, template...), 1, "set standdown.image")

	component := s.podOf(repoServer, s.buildInstall(dir, "argocd")).Spec
	sidecar := component.Containers[1]
	sidecar.Env = []corev1.EnvVar{{Name: sidecar.Env[0].Name, Value: usersImage}}
	volumes := slices.DeleteFunc(component.Volumes, func(v corev1.Volume) bool { return !strings.HasPrefix(v.Name, "standdown") })
	var rule corev1.ConfigMap
	s.must(yaml.Unmarshal([]byte(s.readFile("../deploy/ignore-rule/argocd-cm.yaml")), &rule))
	for values, image := range map[string]string{
		"global.image.tag=":   "registry.example.com/argocd:v3",
		"global.image.tag=v4": "registry.example.com/argocd:v4",
		"global.image.tag=v4,repoServer.image.tag=v5,repoServer.image.repository=own": "own:v5",
	} {
		manifests := s.runTool(tools.Helm3, "", append(template, "--set=standdown.image="+usersImage, "--set="+values)...)
		sidecar.Image = image
		s.expectSame("the pod", s.podOf(repoServer, manifests).Spec,
			corev1.PodSpec{InitContainers: component.InitContainers[1:], Containers: []corev1.Container{sidecar}, Volumes: volumes})
		s.expectSame("the ignore rule", ofKind[corev1.ConfigMap](s, "ConfigMap", manifests)[0].Data, rule.Data)
	}
}

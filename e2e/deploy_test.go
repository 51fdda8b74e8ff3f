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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/e2e/tools"
)

const (
	repoServer = "argocd-repo-server"
	usersImage = "registry.example.com:5000/tools/standdown:v7"
	// The kustomization of docs/install.md.
	argoKustomization = "namespace: argocd\nresources: [install.yaml]\ncomponents: [../deploy/sidecar, ../deploy/ignore-rule, ../deploy/argocd-ui]\n"
)

// ofKind decodes the objects of one kind in a stream.
func ofKind[T any](s *scene.Scene, kind, manifests string) []T {
	s.T.Helper()
	objects, err := bed.Objects(manifests)
	s.Must(err)
	var all []T
	for _, o := range objects {
		if o.GetKind() == kind {
			var typed T
			s.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &typed))
			all = append(all, typed)
		}
	}
	return all
}

func podOf(s *scene.Scene, deployment, manifests string) corev1.PodTemplateSpec {
	s.T.Helper()
	for _, d := range ofKind[appsv1.Deployment](s, "Deployment", manifests) {
		if d.Name == deployment {
			return d.Spec.Template
		}
	}
	s.T.Fatalf("no Deployment %s", deployment)
	return corev1.PodTemplateSpec{}
}

// newInstall returns a user's folder: deploy, with the image set, and argocd, with one of the pinned
// Argo CD's install manifests.
func newInstall(s *scene.Scene, manifests string) string {
	s.T.Helper()
	dir := s.T.TempDir()
	s.Must(os.CopyFS(filepath.Join(dir, "deploy"), os.DirFS("../deploy")))
	source, err := tools.ArgoCD.Source(s.Ctx)
	s.Must(err)
	s.WriteFile(s.ReadFile(source, "manifests", manifests), dir, "argocd", "install.yaml")
	s.WriteFile(argoKustomization, dir, "argocd", "kustomization.yaml")

	kustomize, err := tools.Kustomize.Path()
	s.Must(err)
	edit := s.Command(s.Ctx, kustomize, "edit", "set", "image", "standdown="+usersImage)
	edit.Dir = filepath.Join(dir, "deploy", "image")
	s.Must(edit.Run())
	return dir
}

func buildInstall(s *scene.Scene, dir ...string) string {
	s.T.Helper()
	return s.RunTool(tools.Kubectl, "", "kustomize", filepath.Join(dir...))
}

// expectSidecar checks that a repo server's pod has the plugin, and is otherwise the stock one.
func expectSidecar(s *scene.Scene, pod, stock corev1.PodTemplateSpec, image string) {
	s.T.Helper()
	containers, inits := pod.Spec.Containers, pod.Spec.InitContainers
	s.ExpectSame("Argo CD's containers", withoutAskpass(containers[:len(containers)-1]), stock.Spec.Containers)
	s.ExpectSame("Argo CD's init containers", inits[:len(inits)-1], stock.Spec.InitContainers)
	sidecar, install := containers[len(containers)-1], inits[len(inits)-1]
	s.ExpectSame("the sidecar's image", sidecar.Image, stock.Spec.Containers[0].Image)
	s.ExpectSame("the init container's image", install.Image, image)
	s.ExpectSame("the init container's arguments", install.Args, []string{"install-plugin", install.VolumeMounts[0].MountPath})

	annotation := strings.Split(sidecar.Env[0].ValueFrom.FieldRef.FieldPath, "'")[1]
	s.ExpectSame("the hooks' image", sidecar.Env[0].Name+"="+pod.Annotations[annotation], "STANDDOWN_HOOK_IMAGE="+image)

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
	s.ExpectSame("the sidecar's mounts", mounts(sidecar), map[string]string{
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
func admit(s *scene.Scene, template corev1.PodTemplateSpec) error {
	s.T.Helper()
	s.Kubectl("", "label", "--overwrite", "namespace", s.NS, "pod-security.kubernetes.io/enforce=restricted")
	s.Apply(fmt.Sprintf("---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s}}", template.Spec.ServiceAccountName))
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.NS, Name: "probe", Labels: template.Labels, Annotations: template.Annotations}, Spec: template.Spec}
	return s.Client.Create(s.Ctx, pod, client.DryRunAll)
}

// expectRestricted checks that the pod is admitted, and is not once its last container keeps its capabilities.
func expectRestricted(s *scene.Scene, template corev1.PodTemplateSpec) {
	s.T.Helper()
	lax := template.DeepCopy()
	lax.Spec.Containers[len(lax.Spec.Containers)-1].SecurityContext.Capabilities = nil
	s.Await(func() error {
		if err := admit(s, *lax); err == nil || !strings.Contains(err.Error(), `violates PodSecurity "restricted`) {
			return fmt.Errorf("want a lax pod refused by Pod Security, got: %w", err)
		}
		return nil
	})
	s.Must(admit(s, template))
}

func TestDeployIsAcceptedAndItsPodsAreRestricted(t *testing.T) {
	s := scene.NewOnOwnBed(t, bed.APIServer)
	dir := newInstall(s, "install.yaml")
	s.Must(s.CreateNamespace(s.Ctx, bed.ArgoNamespace))
	apply := func(manifests string, flags ...string) {
		s.RunTool(tools.Kubectl, manifests, append([]string{"apply", "--server-side", "--validate=strict", "--filename=-"}, flags...)...)
	}

	argo := buildInstall(s, dir, "argocd")
	apply(argo)
	expectSidecar(s, podOf(s, repoServer, argo), podOf(s, repoServer, s.ReadFile(dir, "argocd", "install.yaml")), usersImage)
	expectRestricted(s, podOf(s, repoServer, argo))
	s.Contains(s.RunTool(tools.Kubectl, "", "get", "configmap/argocd-cm", "--namespace=argocd", "--output=yaml"), `["standdown/mode"] == "mark"`, "standdown-hold", "resource.exclusions")

	// The guard goes over the controller, as it does in an upgrade.
	for _, install := range [][2]string{{"controller/namespace", s.NS}, {"controller/cluster", "standdown"}, {"guard", "standdown"}} {
		manifests, namespace := buildInstall(s, dir, "deploy", install[0]), install[1]
		apply(manifests, "--namespace="+namespace)
		pod := podOf(s, "standdown", manifests)
		s.ExpectSame("the controller's image", pod.Spec.Containers[0].Image, usersImage)
		s.ExpectSame("the user, which OpenShift picks", pod.Spec.SecurityContext.RunAsUser, (*int64)(nil))
		expectRestricted(s, pod)
	}
	apply(buildInstall(s, dir, "deploy", "policy"))

	jobs := ofKind[batchv1.Job](s, "Job", s.Standdown("render", "../examples/directory/manifests", "--hooks=always", "--hook-image="+usersImage).Stdout)
	s.ExpectSame("the number of hooks", len(jobs), 2)
	for _, job := range jobs {
		expectRestricted(s, job.Spec.Template)
	}
}

func TestDeploySidecarFitsTheHighAvailabilityInstall(t *testing.T) {
	s := scene.NewWithoutNamespace(t)
	dir := newInstall(s, "ha/namespace-install.yaml")
	expectSidecar(s, podOf(s, repoServer, buildInstall(s, dir, "argocd")), podOf(s, repoServer, s.ReadFile(dir, "argocd", "install.yaml")), usersImage)
}

func TestDeployImagesOfAnOuterKustomizationReachTheSidecarAndTheHooks(t *testing.T) {
	s := scene.NewWithoutNamespace(t)
	dir := newInstall(s, "namespace-install.yaml")
	stock := podOf(s, repoServer, s.ReadFile(dir, "argocd", "install.yaml"))
	argoImage, _, _ := strings.Cut(stock.Spec.Containers[0].Image, ":")
	name, _ := strings.CutSuffix(usersImage, ":v7")
	digest := "sha256:" + strings.Repeat("7", 64)
	s.WriteFile(fmt.Sprintf("resources: [../argocd, ../deploy/controller/cluster]\nimages: [{name: %q, newTag: v9}, {name: %q, digest: %q}]\n", argoImage, name, digest),
		dir, "outer", "kustomization.yaml")

	manifests := s.RunTool(tools.Kustomize, "", "build", filepath.Join(dir, "outer"))
	stock.Spec.Containers[0].Image, stock.Spec.InitContainers[0].Image = argoImage+":v9", argoImage+":v9"
	expectSidecar(s, podOf(s, repoServer, manifests), stock, name+"@"+digest)
	s.ExpectSame("the controller's image", podOf(s, "standdown", manifests).Spec.Containers[0].Image, name+"@"+digest)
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

func TestDeployValuesSayWhatTheComponentsDo(t *testing.T) {
	s := scene.NewWithoutNamespace(t)
	dir := newInstall(s, "namespace-install.yaml")
	chart := filepath.Join(dir, "chart")
	s.WriteFile("{apiVersion: v2, name: argo-cd, version: 1.0.0, appVersion: v3}", chart, "Chart.yaml")
	s.WriteFile(standInValues, chart, "values.yaml")
	s.WriteFile(standInTemplate, chart, "templates", "all.yaml")
	template := []string{"template", chart, "--values=../deploy/sidecar/values.yaml", "--values=../deploy/ignore-rule/values.yaml"}
	helm, err := tools.Helm3.Path()
	s.Must(err)
	s.Expect(s.Run("", helm, template...), 1, "set standdown.image")

	component := podOf(s, repoServer, buildInstall(s, dir, "argocd")).Spec
	sidecar := component.Containers[1]
	sidecar.Env = []corev1.EnvVar{{Name: sidecar.Env[0].Name, Value: usersImage}}
	volumes := slices.DeleteFunc(component.Volumes, func(v corev1.Volume) bool { return !strings.HasPrefix(v.Name, "standdown") })
	var rule corev1.ConfigMap
	s.Must(yaml.Unmarshal([]byte(s.ReadFile("../deploy/ignore-rule/argocd-cm.yaml")), &rule))
	for values, image := range map[string]string{
		"global.image.tag=":   "registry.example.com/argocd:v3",
		"global.image.tag=v4": "registry.example.com/argocd:v4",
		"global.image.tag=v4,repoServer.image.tag=v5,repoServer.image.repository=own": "own:v5",
	} {
		manifests := s.RunTool(tools.Helm3, "", append(template, "--set=standdown.image="+usersImage, "--set="+values)...)
		sidecar.Image = image
		s.ExpectSame("the pod", podOf(s, repoServer, manifests).Spec,
			corev1.PodSpec{InitContainers: component.InitContainers[1:], Containers: []corev1.Container{sidecar}, Volumes: volumes})
		s.ExpectSame("the ignore rule", ofKind[corev1.ConfigMap](s, "ConfigMap", manifests)[0].Data, rule.Data)
	}
}

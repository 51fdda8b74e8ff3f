package e2e

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/e2e/scene"
)

func isAskpassVariable(v corev1.EnvVar) bool { return v.Name == "ARGOCD_ASK_PASS_SOCK" }

func isAskpassMount(m corev1.VolumeMount) bool { return m.Name == "standdown-askpass" }

// withoutAskpass undoes the one change that the sidecar makes to Argo CD's own containers.
func withoutAskpass(containers []corev1.Container) []corev1.Container {
	var stock []corev1.Container
	for _, c := range containers {
		c.Env = slices.DeleteFunc(slices.Clone(c.Env), isAskpassVariable)
		c.VolumeMounts = slices.DeleteFunc(slices.Clone(c.VolumeMounts), isAskpassMount)
		stock = append(stock, c)
	}
	return stock
}

// repoServerSettings are the lists that the operator's resource and the community chart add to the repo server.
type repoServerSettings struct {
	InitContainers, SidecarContainers []corev1.Container
	Env                               []corev1.EnvVar
	VolumeMounts                      []corev1.VolumeMount
	Volumes                           []corev1.Volume
}

func TestDeployOperatorPatchAndPasswordValuesSayWhatTheComponentDoes(t *testing.T) {
	s := scene.NewWithoutNamespace(t)
	pod := podOf(s, repoServer, buildInstall(s, newInstall(s, "namespace-install.yaml"), "argocd")).Spec
	server, sidecar := pod.Containers[0], pod.Containers[1]
	want := repoServerSettings{
		Env:          []corev1.EnvVar{server.Env[slices.IndexFunc(server.Env, isAskpassVariable)]},
		VolumeMounts: []corev1.VolumeMount{server.VolumeMounts[slices.IndexFunc(server.VolumeMounts, isAskpassMount)]},
	}
	var values struct{ RepoServer repoServerSettings }
	s.Must(yaml.UnmarshalStrict([]byte(s.ReadFile("../deploy/sidecar/values-git-password.yaml")), &values))
	s.ExpectSame("the values", values.RepoServer, want)

	sidecar.Image, sidecar.Env = "", []corev1.EnvVar{{Name: sidecar.Env[0].Name, Value: usersImage}}
	want.InitContainers, want.SidecarContainers = pod.InitContainers[1:], []corev1.Container{sidecar}
	want.Volumes = slices.DeleteFunc(pod.Volumes, func(v corev1.Volume) bool { return !strings.HasPrefix(v.Name, "standdown") })
	var resource struct {
		Spec struct{ Repo repoServerSettings }
	}
	patch := strings.Replace(s.ReadFile("../deploy/sidecar/operator.yaml"), "registry.example.com/standdown:v1", usersImage, 1)
	s.Must(yaml.UnmarshalStrict([]byte(patch), &resource))
	s.ExpectSame("the operator's patch", resource.Spec.Repo, want)

	for _, c := range []corev1.Container{pod.InitContainers[1], sidecar} {
		if requests := c.Resources.Requests; requests.Cpu().IsZero() || requests.Memory().IsZero() {
			t.Errorf("%s requests %v; an autoscaler of the repo server needs both", c.Name, requests)
		}
	}
}

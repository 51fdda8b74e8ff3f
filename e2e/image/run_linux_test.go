package image

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/pair"
)

const (
	imageUser = 65532
	nobody    = 65534
	// openShiftUser stands for the one that OpenShift picks for a pod.
	openShiftUser = 1000650000
)

// container stands in for a container runtime: the entry point sees only the image's files, and has
// no environment, no capability, and a user other than root.
type container struct {
	root       string
	entrypoint []string
	env        []string
}

func newContainer(t *testing.T, image unpacked) *container {
	c := &container{root: t.TempDir(), entrypoint: image.config.Entrypoint, env: append([]string{}, image.config.Env...)}
	writeFiles(t, c.root, image.files)
	// As much of /proc as a program needs to find itself.
	must(t, os.MkdirAll(filepath.Join(c.root, "proc", "self"), 0o755))
	must(t, os.Symlink(c.entrypoint[0], filepath.Join(c.root, "proc", "self", "exe")))
	return c
}

func (c *container) command(ctx context.Context, user int, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.entrypoint[0], slices.Concat(c.entrypoint[1:], args)...)
	cmd.Dir, cmd.Env = "/", c.env
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Chroot: c.root, Cloneflags: syscall.CLONE_NEWUSER, Pdeathsig: syscall.SIGKILL,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Getegid(), Size: 1}},
	}
	return cmd
}

func testInitContainer(t *testing.T, image unpacked) {
	c := newContainer(t, image)
	fail(t, c.command(t.Context(), imageUser, "install-plugin", "/plugin"), "with a writable volume at /plugin")

	volume := filepath.Join(c.root, "plugin")
	must(t, os.Mkdir(volume, 0o777))
	defer syscall.Umask(syscall.Umask(0o077))
	// The kubelet runs an init container again, on the same volume, when a node restarts.
	for range 2 {
		succeed(t, c.command(t.Context(), imageUser, "install-plugin", "/plugin"))
	}
	for name, mode := range map[string]os.FileMode{"standdown": 0o755, "plugin.yaml": 0o644} {
		info, err := os.Stat(filepath.Join(volume, name))
		must(t, err)
		if info.Mode() != mode {
			t.Errorf("%s has mode %s; the sidecar's user needs %s", name, info.Mode(), mode)
		}
	}
	if read(t, filepath.Join(volume, "plugin.yaml")) != read(t, filepath.Join(checkout, "plugin.yaml")) {
		t.Error("plugin.yaml is not the checkout's")
	}
	generate := exec.CommandContext(t.Context(), filepath.Join(volume, "standdown"), "generate")
	generate.Dir, generate.Env = filepath.Join(checkout, "examples", "directory", "manifests"), []string{"STANDDOWN_HOOK_IMAGE=" + bed.HookImage}
	contains(t, succeed(t, generate), pair.LabelManaged, "image: "+bed.HookImage)
}

func testFunction(t *testing.T, image unpacked) {
	list := "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:"
	for _, item := range []string{bed.Deployment{Replicas: 7}.YAML(), bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively}.YAML()} {
		list += "\n  - " + strings.ReplaceAll(strings.TrimPrefix(item, "---\n"), "\n", "\n    ")
	}
	function := newContainer(t, image).command(t.Context(), nobody)
	function.Stdin = strings.NewReader(list)
	answer := succeed(t, function)
	contains(t, answer, "kind: ResourceList", `standdown/declared-replicas: "7"`, " replicas: 5")
	if strings.Contains(answer, " replicas: 7") {
		t.Fatalf("the Deployment keeps its count:\n%s", answer)
	}
}

// inPod prepares a pod's container with what a kubelet gives it to reach the API server: no kubeconfig.
func inPod(ctx context.Context, t *testing.T, b *bed.Bed, image unpacked, namespace string, pod corev1.PodSpec) *exec.Cmd {
	token, err := b.Clientset.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, pod.ServiceAccountName, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	must(t, err)
	server, err := url.Parse(b.Config.Host)
	must(t, err)
	c := newContainer(t, image)
	c.env = append(c.env, "KUBERNETES_SERVICE_HOST="+server.Hostname(), "KUBERNETES_SERVICE_PORT="+server.Port())
	writeFiles(t, filepath.Join(c.root, "var/run/secrets/kubernetes.io/serviceaccount"), map[string]file{
		"token":     {0o644, []byte(token.Status.Token)},
		"namespace": {0o644, []byte(namespace)},
		"ca.crt":    {0o644, []byte(read(t, filepath.Join(b.Dir, "certs", "apiserver.crt")))},
	})
	return c.command(ctx, openShiftUser, pod.Containers[0].Args...)
}

// testPods runs the hook and the controller with the arguments and the rights that their manifests give them.
func testPods(t *testing.T, image unpacked) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	b, err := bed.Start(ctx, bed.APIServer)
	must(t, err)
	defer b.Stop()
	must(t, b.InstallCRDs(ctx, tools.Rollouts))
	must(t, b.CreateNamespace(ctx, "shop"))
	var web appsv1.Deployment
	key := client.ObjectKey{Namespace: "shop", Name: "web"}

	// A Healthy Rollout past its first revision, which Argo Rollouts would not drain behind.
	app := bed.Deployment{Replicas: 5}.YAML() +
		bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively, Annotations: map[string]string{pair.AnnotationRevision: "2"}}.YAML()
	render := newContainer(t, image).command(ctx, imageUser, "render", "-", "--hooks=presync", "--hook-image="+bed.HookImage)
	render.Stdin = strings.NewReader(app)
	must(t, b.Apply(ctx, key.Namespace, succeed(t, render)))
	must(t, b.Apply(ctx, key.Namespace, app))
	setStatus := func(phase string) {
		must(t, b.Client.Get(ctx, key, &web))
		status := fmt.Appendf(nil, `{"status": {"phase": %q, "readyReplicas": 5, "availableReplicas": 5, "observedGeneration": "1", "workloadObservedGeneration": "%d"}}`, phase, web.Generation)
		must(t, b.Clientset.RESTClient().Patch(types.MergePatchType).AbsPath("/apis/argoproj.io/v1alpha1/namespaces/shop/rollouts/web/status").Body(status).Do(ctx).Error())
	}
	setStatus("Progressing")

	var jobs batchv1.JobList
	must(t, b.Client.List(ctx, &jobs, client.InNamespace(key.Namespace)))
	contains(t, succeed(t, inPod(ctx, t, b, image, key.Namespace, jobs.Items[0].Spec.Template.Spec)), "shop/web: claimed the count of 5")

	kustomize, err := tools.Kustomize.Path()
	must(t, err)
	must(t, b.Apply(ctx, "standdown", succeed(t, b.Command(ctx, kustomize, "build", filepath.Join(checkout, "deploy", "controller", "cluster")))))
	var installed appsv1.Deployment
	must(t, b.Client.Get(ctx, client.ObjectKey{Namespace: "standdown", Name: "standdown"}, &installed))
	controller := inPod(ctx, t, b, image, installed.Namespace, installed.Spec.Template.Spec)
	controller.Stderr = t.Output()
	must(t, controller.Start())
	defer func() {
		must(t, controller.Process.Signal(syscall.SIGTERM))
		must(t, controller.Wait())
	}()
	setStatus("Healthy")
	must(t, bed.Await(ctx, func() error {
		if must(t, b.Client.Get(ctx, key, &web)); *web.Spec.Replicas != 0 {
			return fmt.Errorf("the Deployment is at %d: %+v", *web.Spec.Replicas, web.Status.Conditions)
		}
		return nil
	}))
}

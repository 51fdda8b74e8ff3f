package bed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/tools"
)

// ControllerNamespace is where the cluster-wide install puts the controller.
const ControllerNamespace = "standdown"

// Runner is what a controller runs as: a Process or, for a guard on a real node, its pods.
type Runner interface {
	Start() error
	Ended() <-chan struct{}
	Kill()
	Signal(os.Signal) int
	Log() string
	PeakMemory() (int64, error)
}

// Controller is a running standdown controller.
type Controller struct {
	Runner
	// hosts returns the address of each replica.
	hosts                   func(context.Context) ([]string, error)
	metricsPort, probesPort string
}

func onLoopback(context.Context) ([]string, error) { return []string{"127.0.0.1"}, nil }

// StartController installs the controller as it is shipped, for one namespace or, given none, for
// all, and runs its container's arguments and the extra ones under its ServiceAccount.
func (b *Bed) StartController(ctx context.Context, namespace string, extra ...string) (*Controller, error) {
	overlay := "namespace"
	if namespace == "" {
		overlay, namespace = "cluster", ControllerNamespace
	}
	manifests, err := b.BuildShipped(ctx, "controller/"+overlay)
	if err != nil {
		return nil, err
	}
	pod, err := b.install(ctx, namespace, manifests)
	if err != nil {
		return nil, err
	}
	return b.runController(ctx, b.Standdown, namespace, pod, extra)
}

// runController does what a Deployment's pod would, and waits until it is Ready.
func (b *Bed) runController(ctx context.Context, binary, namespace string, pod *appsv1.Deployment, extra []string) (*Controller, error) {
	kubeconfig, err := b.KubeconfigFor(ctx, namespace, pod.Spec.Template.Spec.ServiceAccountName)
	if err != nil {
		return nil, err
	}
	var args []string
	for _, arg := range pod.Spec.Template.Spec.Containers[0].Args {
		args = append(args, strings.ReplaceAll(arg, "$(NAMESPACE)", namespace))
	}
	env := []string{"KUBECONFIG=" + kubeconfig}
	for _, variable := range pod.Spec.Template.Spec.Containers[0].Env {
		env = append(env, variable.Name+"="+variable.Value)
	}
	c := &Controller{hosts: onLoopback, metricsPort: FreePort(), probesPort: FreePort()}
	args = append(args, "--metrics-bind-address="+Loopback(c.metricsPort), "--health-probe-bind-address="+Loopback(c.probesPort))
	if c.Runner, err = b.Spawn("standdown-"+namespace+"-"+c.metricsPort, binary, env, append(args, extra...)...); err != nil {
		return nil, err
	}
	b.controllers.add(namespace, c)
	return c, Await(ctx, func() error {
		if _, err := c.get(ctx, c.probesPort, "/readyz"); err != nil {
			return fmt.Errorf("%w; the controller's log:\n%s", err, c.Log())
		}
		return nil
	})
}

// install applies all of the manifests but the Deployment, which it returns.
func (b *Bed) install(ctx context.Context, namespace, manifests string) (*appsv1.Deployment, error) {
	objects, err := Objects(manifests)
	if err != nil {
		return nil, err
	}
	d := &appsv1.Deployment{}
	for _, o := range objects {
		o.SetNamespace(namespace)
		if o.GetKind() == "Deployment" {
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, d)
		} else {
			err = b.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(o), client.FieldOwner("bed"))
		}
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", o.GetKind(), o.GetName(), err)
		}
	}
	return d, nil
}

// BuildShipped builds a kustomization below deploy/ with the real kustomize.
func (b *Bed) BuildShipped(ctx context.Context, folder string) (string, error) {
	root, err := tools.Root()
	if err != nil {
		return "", err
	}
	return b.buildKustomization(ctx, filepath.Join(root, "deploy", folder))
}

func (b *Bed) buildKustomization(ctx context.Context, folder string) (string, error) {
	kustomize, err := tools.Kustomize.Path()
	if err != nil {
		return "", err
	}
	var stderr strings.Builder
	build := b.Command(ctx, kustomize, "build", folder)
	build.Stderr = &stderr
	manifests, err := build.Output()
	if err != nil {
		return "", fmt.Errorf("build %s: %w: %s", folder, err, &stderr)
	}
	return string(manifests), nil
}

// Metrics returns what the controller serves to Prometheus, one replica after another.
func (c *Controller) Metrics(ctx context.Context) (string, error) {
	return c.get(ctx, c.metricsPort, "/metrics")
}

// Hang stops a controller where it is, with its connections open. One that runs as pods takes SignalPod.
func (c *Controller) Hang() error {
	process, ok := c.Runner.(*Process)
	if !ok {
		return errors.New("only a process can be hung")
	}
	return process.cmd.Process.Signal(syscall.SIGSTOP)
}

// Alive asks the liveness probe.
func (c *Controller) Alive(ctx context.Context) error {
	_, err := c.get(ctx, c.probesPort, "/healthz")
	return err
}

func (c *Controller) get(ctx context.Context, port, path string) (all string, err error) {
	hosts, err := c.hosts(ctx)
	for _, host := range hosts {
		body, failed := get(ctx, net.JoinHostPort(host, port), path)
		all, err = all+body, errors.Join(err, failed)
	}
	return all, err
}

// get asks on a connection of its own.
func get(ctx context.Context, address, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return "", err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", path, response.Status, body)
	}
	return string(body), err
}

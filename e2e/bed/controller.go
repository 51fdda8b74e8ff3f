package bed

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/tools"
)

// ControllerNamespace is where the cluster-wide install puts the controller.
const ControllerNamespace = "standdown"

// Controller is a running standdown controller.
type Controller struct {
	*Process
	metrics, probes string
}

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
	return b.runController(ctx, namespace, pod, extra)
}

// runController does what a Deployment's pod would, and waits until it is Ready.
func (b *Bed) runController(ctx context.Context, namespace string, pod *appsv1.Deployment, extra []string) (*Controller, error) {
	kubeconfig, err := b.KubeconfigFor(ctx, namespace, pod.Spec.Template.Spec.ServiceAccountName)
	if err != nil {
		return nil, err
	}
	var args []string
	for _, arg := range pod.Spec.Template.Spec.Containers[0].Args {
		args = append(args, strings.ReplaceAll(arg, "$(NAMESPACE)", namespace))
	}
	port := FreePort()
	c := &Controller{metrics: Loopback(port), probes: Loopback(FreePort())}
	args = append(args, "--metrics-bind-address="+c.metrics, "--health-probe-bind-address="+c.probes)
	if c.Process, err = b.Spawn("standdown-"+namespace+"-"+port, b.Standdown, []string{"KUBECONFIG=" + kubeconfig}, append(args, extra...)...); err != nil {
		return nil, err
	}
	return c, Await(ctx, func() error {
		if _, err := get(ctx, c.probes, "/readyz"); err != nil {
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
	kustomize, err := tools.Kustomize.Path()
	if err != nil {
		return "", err
	}
	var stderr strings.Builder
	build := b.Command(ctx, kustomize, "build", filepath.Join(root, "deploy", folder))
	build.Stderr = &stderr
	manifests, err := build.Output()
	if err != nil {
		return "", fmt.Errorf("build deploy/%s: %w: %s", folder, err, &stderr)
	}
	return string(manifests), nil
}

// Metrics returns what the controller serves to Prometheus.
func (c *Controller) Metrics(ctx context.Context) (string, error) {
	return get(ctx, c.metrics, "/metrics")
}

// Alive asks the liveness probe.
func (c *Controller) Alive(ctx context.Context) error {
	_, err := get(ctx, c.probes, "/healthz")
	return err
}

func get(ctx context.Context, address, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return "", err
	}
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

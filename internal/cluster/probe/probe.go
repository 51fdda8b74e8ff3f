// Package probe finds out whether the guard is in force. It also reads and writes the controller's lease,
// which shows whether one is running, its scope and a pause.
//
// The API server skips in silence a webhook that it cannot reach. So each of the guard's configurations
// has a second webhook, with the same Service and authority, that matches only a Lease with the guard's
// label and answers with a warning. A dry run that creates such a Lease shows which answers arrive, and
// needs no right to change a Deployment or to delete a ReplicaSet.
package probe

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/standdown/standdown/internal/pair"
)

// label has the guard's name, so that two guards do not answer for each other.
const label = pair.Prefix + "probe"

// timeout is above the sum of the two probe webhooks' own.
const timeout = 20 * time.Second

// webhooks are named for what they guard.
var webhooks = []string{"deployments", "replicasets"}

func answer(webhook string) string { return "standdown guards " + webhook }

// Handlers returns what answers the probe, by path.
func Handlers() map[string]http.Handler {
	handlers := map[string]http.Handler{}
	for _, webhook := range webhooks {
		handlers["/probe/"+webhook] = &admission.Webhook{Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response {
			return admission.Allowed("").WithWarnings(answer(webhook))
		})}
	}
	return handlers
}

// Connect returns a client for the probe and the certificate, which neither prints warnings nor cuts watches short.
func Connect(config *rest.Config) (kubernetes.Interface, error) {
	config = rest.CopyConfig(config)
	config.Timeout, config.QPS, config.WarningHandlerWithContext = 0, -1, rest.NoWarnings{}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("set up a client: %w", err)
	}
	return client, nil
}

// Unreached returns the webhooks of a guard that the API server does not reach. It stores nothing.
func Unreached(ctx context.Context, client kubernetes.Interface, namespace, name string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{GenerateName: "standdown-probe-", Labels: map[string]string{label: name}}}
	result := client.CoordinationV1().RESTClient().Post().Namespace(namespace).Resource("leases").Param("dryRun", metav1.DryRunAll).Body(lease).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, fmt.Errorf("probe the guard with a dry run in the namespace %s: %w", namespace, err)
	}
	return slices.DeleteFunc(slices.Clone(webhooks), func(webhook string) bool {
		return slices.ContainsFunc(result.Warnings(), func(w net.WarningHeader) bool { return w.Text == answer(webhook) })
	}), nil
}

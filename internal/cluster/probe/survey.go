package probe

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/standdown/standdown/internal/cluster/scope"
)

// State is whether the guard or a controller is there for a Deployment. Of several, the highest counts.
type State int

const (
	// Absent means that none is installed for the Deployment.
	Absent State = iota
	// Inactive means that one is installed, but is not in force or not running.
	Inactive
	// Unknown means that it could not be found out, as when the user may not look.
	Unknown
	// Active means that one is in force, or running.
	Active
)

// Finding is a State, with a sentence for the user if it is Inactive or Unknown.
type Finding struct {
	State  State
	Detail string
	// Mode is the Deployment's, if the State is Active. Install is the one that says so, if its lease is known.
	Mode    scope.Mode
	Install Install
}

// better returns the finding that does more for the Deployment.
func (f Finding) better(other Finding) Finding {
	if other.State > f.State || (other.State == f.State && other.Mode < f.Mode) {
		return other
	}
	return f
}

// Survey is the guards and controllers of a cluster at one moment.
type Survey struct {
	guards   []guard
	installs []Install
	// namespaces has the labels of each.
	namespaces map[string]labels.Set
	// These are Unknown if that list was forbidden.
	guardsUnread, installsUnread, namespacesUnread Finding
}

type guard struct {
	Finding
	// home is the namespace that it runs in.
	home                string
	namespaces, objects labels.Selector
}

// Look surveys what protects the Deployments of a namespace, or of all. Being forbidden is no error.
func Look(ctx context.Context, config *rest.Config, namespace string) (*Survey, error) {
	client, err := Connect(config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	s := &Survey{namespaces: map[string]labels.Set{}}
	s.namespacesUnread, err = unknownIfForbidden(s.findNamespaces(ctx, client, namespace))
	if err != nil {
		return nil, err
	}
	s.guardsUnread, err = unknownIfForbidden(s.findGuards(ctx, client))
	if err != nil {
		return nil, err
	}
	s.installsUnread, err = unknownIfForbidden(s.findInstalls(ctx, client, namespace))
	if err != nil {
		return nil, err
	}
	return s, nil
}

func unknownIfForbidden(err error) (Finding, error) {
	if apierrors.IsForbidden(err) {
		return Finding{State: Unknown, Detail: "You may not " + err.Error() + "."}, nil
	}
	return Finding{}, err
}

func (s *Survey) findNamespaces(ctx context.Context, client kubernetes.Interface, namespace string) error {
	var options metav1.ListOptions
	if namespace != "" {
		options.FieldSelector = "metadata.name=" + namespace
	}
	list, err := client.CoreV1().Namespaces().List(ctx, options)
	if err != nil {
		return fmt.Errorf("list the namespaces, whose labels set the scope and the mode: %w", err)
	}
	for _, n := range list.Items {
		s.namespaces[n.Name] = n.Labels
	}
	return nil
}

func (s *Survey) findInstalls(ctx context.Context, client kubernetes.Interface, namespace string) (err error) {
	s.installs, err = Installs(ctx, client, "")
	if !apierrors.IsForbidden(err) {
		return err
	}
	// The user may still read a guard's lease, or that of the namespace's own controller. If not, the answer stays Unknown.
	homes := []string{namespace}
	for _, g := range s.guards {
		homes = append(homes, g.home)
	}
	slices.Sort(homes)
	for _, home := range slices.Compact(homes) {
		found, _ := Installs(ctx, client, home)
		s.installs = append(s.installs, found...)
	}
	return err
}

func (s *Survey) findGuards(ctx context.Context, client kubernetes.Interface) error {
	list, err := client.AdmissionregistrationV1().MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=standdown"})
	if err != nil {
		return fmt.Errorf("list the webhook configurations, which show the guard: %w", err)
	}
	for _, configuration := range list.Items {
		i := slices.IndexFunc(configuration.Webhooks, guardsDeployments)
		if i < 0 {
			continue
		}
		g, err := guardOf(configuration.Webhooks[i])
		if err != nil {
			return err
		}
		if s.hasNamespace(g.namespaces) {
			g.Finding = probeGuard(ctx, client, g.home, configuration.Name)
		}
		s.guards = append(s.guards, g)
	}
	return nil
}

func guardsDeployments(webhook admissionv1.MutatingWebhook) bool {
	service := webhook.ClientConfig.Service
	return service != nil && service.Path != nil && *service.Path == "/deployments"
}

func guardOf(webhook admissionv1.MutatingWebhook) (g guard, err error) {
	g.home = webhook.ClientConfig.Service.Namespace
	g.namespaces, err = metav1.LabelSelectorAsSelector(webhook.NamespaceSelector)
	if err == nil {
		g.objects, err = metav1.LabelSelectorAsSelector(webhook.ObjectSelector)
	}
	if err != nil {
		return g, fmt.Errorf("read the selectors of the webhook %s: %w", webhook.Name, err)
	}
	return g, nil
}

func (s *Survey) hasNamespace(selector labels.Selector) bool {
	for _, set := range s.namespaces {
		if selector.Matches(set) {
			return true
		}
	}
	return false
}

func probeGuard(ctx context.Context, client kubernetes.Interface, home, name string) Finding {
	unreached, err := Unreached(ctx, client, home, name)
	switch {
	case apierrors.IsNotFound(err):
		return Finding{State: Inactive, Detail: fmt.Sprintf("The guard's namespace %s is gone. Install it again, or delete both webhook configurations named %s.", home, name)}
	case err != nil:
		return Finding{State: Unknown, Detail: "Could not " + err.Error() + "."}
	case len(unreached) > 0:
		return Finding{State: Inactive, Detail: fmt.Sprintf("The API server does not reach the guard's webhook for %s. Check that its pods in the namespace %s are Ready, and that no firewall or network policy blocks their port.",
			strings.Join(unreached, " and "), home)}
	default:
		return Finding{State: Active}
	}
}

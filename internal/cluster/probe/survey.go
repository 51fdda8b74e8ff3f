package probe

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// State is how far the guard or a controller protects a Deployment. Of several, the highest counts.
type State int

const (
	// Absent means that none is installed for the Deployment.
	Absent State = iota
	// Inactive means that one is installed, but is not in force or not running.
	Inactive
	// Unknown means that the user may not look.
	Unknown
	// Active means that one is in force, or running.
	Active
)

// Finding is a State, with a sentence for the user if it is Inactive or Unknown.
type Finding struct {
	State  State
	Detail string
}

func (f Finding) or(other Finding) Finding {
	if other.State > f.State {
		return other
	}
	return f
}

// Survey is the guards and controllers of a cluster at one moment.
type Survey struct {
	at     time.Time
	guards []guard
	leases []coordinationv1.Lease
	// These are Unknown if a list was forbidden.
	otherGuards, otherControllers Finding
}

type guard struct {
	Finding
	// home is the namespace that it runs in, and namespaces are those that it guards.
	home       string
	namespaces map[string]bool
	objects    labels.Selector
}

var leaseName = regexp.MustCompile(`^standdown(-[0-9a-f]{10})?$`)

// Look surveys what protects the Deployments of a namespace, or of all. Being forbidden is no error.
func Look(ctx context.Context, config *rest.Config, namespace string) (*Survey, error) {
	client, err := Connect(config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	s := &Survey{}
	if s.otherControllers, err = unknownIfForbidden(s.findControllers(ctx, client, namespace)); err != nil {
		return nil, err
	}
	if s.otherGuards, err = unknownIfForbidden(s.findGuards(ctx, client, namespace)); err != nil {
		return nil, err
	}
	return s, nil
}

func unknownIfForbidden(err error) (Finding, error) {
	if apierrors.IsForbidden(err) {
		return Finding{Unknown, "You may not " + err.Error() + "."}, nil
	}
	return Finding{}, err
}

func (s *Survey) findControllers(ctx context.Context, client kubernetes.Interface, namespace string) error {
	s.at = time.Now()
	list, err := client.CoordinationV1().Leases("").List(ctx, metav1.ListOptions{FieldSelector: "metadata.namespace!=" + corev1.NamespaceNodeLease})
	if apierrors.IsForbidden(err) && namespace != "" {
		// The namespace may have a controller of its own. If not, the answer stays Unknown.
		list, _ = client.CoordinationV1().Leases(namespace).List(ctx, metav1.ListOptions{})
	}
	if list != nil {
		s.leases = slices.DeleteFunc(list.Items, func(l coordinationv1.Lease) bool { return !leaseName.MatchString(l.Name) })
	}
	if err != nil {
		return fmt.Errorf("list the leases, which show a running controller: %w", err)
	}
	return nil
}

func (s *Survey) findGuards(ctx context.Context, client kubernetes.Interface, namespace string) error {
	list, err := client.AdmissionregistrationV1().MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=standdown"})
	if err != nil {
		return fmt.Errorf("list the webhook configurations, which show the guard: %w", err)
	}
	for _, configuration := range list.Items {
		for _, webhook := range configuration.Webhooks {
			if service := webhook.ClientConfig.Service; service == nil || service.Path == nil || *service.Path != "/deployments" {
				continue
			}
			g, err := reachOf(ctx, client, webhook, namespace)
			if err != nil {
				return err
			}
			if len(g.namespaces) > 0 {
				g.Finding = ask(ctx, client, g.home, configuration.Name)
				s.guards = append(s.guards, g)
			}
		}
	}
	return nil
}

// reachOf returns which Deployments a webhook is called for, in one namespace or in all.
func reachOf(ctx context.Context, client kubernetes.Interface, webhook admissionv1.MutatingWebhook, namespace string) (guard, error) {
	g := guard{home: webhook.ClientConfig.Service.Namespace, namespaces: map[string]bool{}}
	selector, err := metav1.LabelSelectorAsSelector(webhook.NamespaceSelector)
	if err == nil {
		g.objects, err = metav1.LabelSelectorAsSelector(webhook.ObjectSelector)
	}
	if err != nil {
		return g, fmt.Errorf("read the selectors of the webhook %s: %w", webhook.Name, err)
	}
	options := metav1.ListOptions{LabelSelector: selector.String()}
	if namespace != "" {
		options.FieldSelector = "metadata.name=" + namespace
	}
	list, err := client.CoreV1().Namespaces().List(ctx, options)
	if err != nil {
		return g, fmt.Errorf("list the namespaces that the guard covers: %w", err)
	}
	for _, n := range list.Items {
		g.namespaces[n.Name] = true
	}
	return g, nil
}

func ask(ctx context.Context, client kubernetes.Interface, home, name string) Finding {
	switch unreached, err := Unreached(ctx, client, home, name); {
	case apierrors.IsNotFound(err):
		return Finding{Inactive, fmt.Sprintf("The guard's namespace %s is gone. Install it again, or delete both webhook configurations named %s.", home, name)}
	case err != nil:
		return Finding{Unknown, "Could not " + err.Error() + "."}
	case len(unreached) > 0:
		return Finding{Inactive, fmt.Sprintf("The API server does not reach the guard's webhook for %s. Check that its pods in the namespace %s are Ready, and that no firewall or network policy blocks their port.",
			strings.Join(unreached, " and "), home)}
	default:
		return Finding{State: Active}
	}
}

// Guard says whether a guard is in force for a Deployment.
func (s *Survey) Guard(d metav1.Object) Finding {
	best := s.otherGuards
	for _, g := range s.guards {
		if g.namespaces[d.GetNamespace()] && g.objects.Matches(labels.Set(d.GetLabels())) && !s.overlooks(g.home, d) {
			best = best.or(g.Finding)
		}
	}
	return best
}

// overlooks reports whether the guard in a namespace runs with a --namespace or --selector that leaves a Deployment out.
func (s *Survey) overlooks(home string, d metav1.Object) (overlooks bool) {
	for _, lease := range s.leases {
		if scope, known := scopeOf(lease); known && lease.Namespace == home && held(lease, s.at) {
			if scope.covers(d) {
				return false
			}
			overlooks = true
		}
	}
	return overlooks
}

// Controller says whether a controller that sees a Deployment holds its lease.
func (s *Survey) Controller(d metav1.Object) Finding {
	best := s.otherControllers
	for _, lease := range s.leases {
		switch scope, known := scopeOf(lease); {
		case !known && held(lease, s.at):
			best = best.or(Finding{Unknown, fmt.Sprintf("The controller in the namespace %s is an older release, which does not say what it covers.", lease.Namespace)})
		case !known || !scope.covers(d):
		case held(lease, s.at):
			return Finding{State: Active}
		default:
			best = best.or(Finding{Inactive, fmt.Sprintf("No controller holds the lease %s/%s. Check the pods in that namespace.", lease.Namespace, lease.Name)})
		}
	}
	return best
}

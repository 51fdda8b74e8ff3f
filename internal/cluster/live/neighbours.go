package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/report"
	"github.com/standdown/standdown/internal/pair"
)

var vpaKind = schema.GroupVersionKind{Group: "autoscaling.k8s.io", Version: "v1", Kind: "VerticalPodAutoscaler"}

// ObserveNeighbours reads what else points at these pairs, in a namespace or in all. It never fails: the
// result says what could not be read.
func (c *Cluster) ObserveNeighbours(ctx context.Context, namespace string, snapshots []core.Snapshot) report.Neighbours {
	n := report.Neighbours{VPAs: map[types.NamespacedName]string{}, Services: map[string][]report.Service{}}
	n.Unread = c.readVPAs(ctx, namespace, n.VPAs)
	if slices.ContainsFunc(snapshots, addsLabels) {
		n.Unread = errors.Join(n.Unread, c.readServices(ctx, namespace, n.Services))
	}
	return n
}

func addsLabels(s core.Snapshot) bool {
	return s.FirstRollout(func(r *pair.Rollout) bool { return len(report.StableLabels(r)) > 0 }) != nil
}

func (c *Cluster) readVPAs(ctx context.Context, namespace string, into map[types.NamespacedName]string) error {
	type vpa struct {
		Metadata metav1.ObjectMeta
		Spec     struct{ TargetRef pair.Reference }
	}
	err := eachCustom(ctx, c, vpaKind.GroupVersion().WithResource("verticalpodautoscalers"), namespace, "", func(v vpa) {
		if v.Spec.TargetRef.TargetsDeployment() {
			into[types.NamespacedName{Namespace: v.Metadata.Namespace, Name: v.Spec.TargetRef.Name}] = v.Metadata.Name
		}
	})
	if err != nil && !c.absent(ctx, vpaKind, err) {
		return fmt.Errorf("list VerticalPodAutoscalers: %w", err)
	}
	return nil
}

func (c *Cluster) readServices(ctx context.Context, namespace string, into map[string][]report.Service) error {
	err := eachPage(ctx, c.client, func(page *corev1.ServiceList) {
		for i := range page.Items {
			service := &page.Items[i]
			into[service.Namespace] = append(into[service.Namespace], report.Service{Name: service.Name, Selector: service.Spec.Selector})
		}
	}, client.InNamespace(namespace))
	if err != nil {
		return fmt.Errorf("list Services: %w", err)
	}
	return nil
}

// ObservedEvents returns, by Deployment, the messages in which the guard has lately said what it would have done, newest first.
func (c *Cluster) ObservedEvents(ctx context.Context, namespace string) (map[types.UID][]string, error) {
	var events []corev1.Event
	err := eachPage(ctx, c.client, func(page *corev1.EventList) { events = append(events, page.Items...) },
		client.InNamespace(namespace), client.MatchingFields{"source": pair.FieldManager, "reason": string(core.Observed)})
	if err != nil {
		return nil, fmt.Errorf("list events: %w", err)
	}
	slices.SortFunc(events, func(a, b corev1.Event) int {
		return cmp.Or(b.LastTimestamp.Compare(a.LastTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	messages := map[types.UID][]string{}
	for i := range events {
		uid, message := events[i].InvolvedObject.UID, events[i].Message
		if !slices.Contains(messages[uid], message) {
			messages[uid] = append(messages[uid], message)
		}
	}
	return messages, nil
}

package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// readPods adds to a fresh snapshot what matters only while pods change sides. An install that lacks
// one of these rights goes on without that knowledge, since it still has to restore.
func (c *Cluster) readPods(ctx context.Context, s core.Snapshot) (core.Snapshot, error) {
	ofPair, err := selectPair(s.Deployment)
	if err != nil {
		return s, err
	}
	s.ReplicaSets, err = c.replicaSets(ctx, ofPair, ownersIn(s)...)
	if ignoreForbidden(err) != nil {
		return s, err
	}
	return s, errors.Join(c.readPins(ctx, &s), c.readUnplaced(ctx, &s, ofPair))
}

// selectPair goes by the Deployment's selector. A Rollout's pods come from its template, so that finds them too.
func selectPair(d *appsv1.Deployment) ([]client.ListOption, error) {
	selector, err := metav1.LabelSelectorAsSelector(d.Spec.Selector)
	if err != nil {
		return nil, fmt.Errorf("selector of Deployment %s: %w", client.ObjectKeyFromObject(d), err)
	}
	return []client.ListOption{client.InNamespace(d.Namespace), client.MatchingLabelsSelector{Selector: selector}}, nil
}

// replicaSets lists those of these owners that have pods, or are kept.
func (c *Cluster) replicaSets(ctx context.Context, ofPair []client.ListOption, owners ...types.UID) (sets []core.ReplicaSet, err error) {
	err = eachPage(ctx, c.client, func(page *appsv1.ReplicaSetList) {
		for i := range page.Items {
			rs := core.ReplicaSetOf(&page.Items[i])
			if slices.Contains(owners, rs.Owner) && (rs.Replicas > 0 || rs.IsKept()) {
				sets = append(sets, rs)
			}
		}
	}, ofPair...)
	if err != nil {
		return nil, fmt.Errorf("list ReplicaSets: %w", err)
	}
	return sets, nil
}

// ownersIn lists whatever may own a ReplicaSet of the pair.
func ownersIn(s core.Snapshot) []types.UID {
	owners := []types.UID{s.Deployment.UID}
	for i := range s.Rollouts {
		owners = append(owners, s.Rollouts[i].UID)
	}
	for _, recorded := range core.RecordedRollouts(s.Deployment) {
		if !slices.Contains(owners, recorded.UID) && !slices.Contains(s.Detached, recorded.UID) {
			owners = append(owners, recorded.UID)
		}
	}
	return owners
}

// readPins finds the Services that Argo Rollouts still has pinned to pods that were handed over.
func (c *Cluster) readPins(ctx context.Context, s *core.Snapshot) error {
	rolloutOfHash := map[string]string{}
	for _, rs := range s.ReplicaSets {
		if rs.IsHandedOver() && rs.IsKept() {
			rolloutOfHash[rs.Hash] = rs.Handed.Rollout
		}
	}
	if len(rolloutOfHash) == 0 {
		return nil
	}
	s.Pins, s.ServicesRead = map[string]string{}, true
	err := eachPage(ctx, c.client, func(page *corev1.ServiceList) {
		for i := range page.Items {
			service := &page.Items[i]
			hash := service.Spec.Selector[pair.LabelPodHash]
			rollout, handed := rolloutOfHash[hash]
			if handed && service.Annotations[pair.AnnotationManagedBy] == rollout {
				s.Pins[hash] = service.Name
			}
		}
	}, client.InNamespace(s.Deployment.Namespace))
	if ignoreForbidden(err) != nil {
		return fmt.Errorf("list Services: %w", err)
	}
	return nil
}

func (c *Cluster) readUnplaced(ctx context.Context, s *core.Snapshot, ofPair []client.ListOption) error {
	record, _ := core.PairedOf(s.Deployment)
	if record.Change.OldLeft == 0 {
		return nil
	}
	err := eachPage(ctx, c.client, func(page *corev1.PodList) {
		for i := range page.Items {
			since := unplacedSince(&page.Items[i])
			if !since.IsZero() && (s.UnplacedSince.IsZero() || since.Before(s.UnplacedSince)) {
				s.UnplacedSince = since
			}
		}
	}, append(ofPair, client.MatchingFields{"status.phase": string(corev1.PodPending)})...)
	if ignoreForbidden(err) != nil {
		return fmt.Errorf("list pods: %w", err)
	}
	return nil
}

// unplacedSince is since when a pod has found no node, or has waited there for a volume that it claims, or zero.
func unplacedSince(pod *corev1.Pod) time.Time {
	claims := slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
	for _, c := range pod.Status.Conditions {
		unschedulable := c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
		unmounted := c.Type == corev1.PodReadyToStartContainers && claims
		if c.Status == corev1.ConditionFalse && (unschedulable || unmounted) && pod.DeletionTimestamp == nil {
			return c.LastTransitionTime.UTC()
		}
	}
	return time.Time{}
}

func ignoreForbidden(err error) error {
	if apierrors.IsForbidden(err) {
		return nil
	}
	return err
}

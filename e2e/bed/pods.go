package bed

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
)

// startKubelet starts the real node or the pretend kubelet, and the meter.
func (b *Bed) startKubelet(ctx context.Context) error {
	if !OnNode {
		return b.watchPods(ctx, (&kubelet{bed: b}).observe)
	}
	b.node = &nodePods{bed: b, last: map[types.UID]*corev1.Pod{}}
	if err := b.watchPods(ctx, b.node.observe); err != nil {
		return err
	}
	return b.startNode(ctx)
}

func (b *Bed) watchPods(ctx context.Context, observe func(pod *corev1.Pod, gone bool)) error {
	b.meter = newMeter()
	pods := informers.NewSharedInformerFactory(b.Clientset, 0).Core().V1().Pods().Informer()
	if _, err := pods.AddEventHandler(onChange(func(c change) {
		if pod, ok := c.object.(*corev1.Pod); ok {
			b.meter.observe(pod, c.gone)
			observe(pod, c.gone)
		}
	})); err != nil {
		return err
	}
	go pods.RunWithContext(b.life)
	if !cache.WaitForCacheSync(ctx.Done(), pods.HasSynced) {
		return errors.New("the bed could not list pods")
	}
	return nil
}

// Gate says whether a pod may turn ready yet.
type Gate func(*corev1.Pod) bool

// SetGate keeps the pods of a namespace from turning ready until the gate lets them. Nil lets all.
func (b *Bed) SetGate(namespace string, gate Gate) { b.gates.Store(namespace, gate) }

// readyWhenLet turns a pod ready once its namespace's gate lets it.
func (b *Bed) readyWhenLet(ctx context.Context, pod *corev1.Pod) {
	persist(ctx, func() error {
		if b.node != nil && b.node.lastSeen(pod.UID).DeletionTimestamp != nil {
			return nil
		}
		stored, _ := b.gates.Load(pod.Namespace)
		if gate, _ := stored.(Gate); gate != nil && !gate(pod) {
			return errors.New("the gate is shut")
		}
		return b.SetReady(ctx, pod, true)
	})
}

// SetReady changes a pod's readiness, as a probe would. A real kubelet follows a moment later.
func (b *Bed) SetReady(ctx context.Context, pod *corev1.Pod, ready bool) error {
	status := corev1.ConditionFalse
	if ready {
		status = corev1.ConditionTrue
	}
	if OnNode {
		return b.patchPodStatus(ctx, pod, fmt.Sprintf(`{"conditions": [{"type": %q, "status": %q}]}`, gateCondition, status))
	}
	return b.patchPodStatus(ctx, pod, fmt.Sprintf(`{"phase": "Running", "conditions": [{"type": "Ready", "status": %q, "lastTransitionTime": %q}]}`,
		status, time.Now().UTC().Format(time.RFC3339)))
}

func (b *Bed) patchPodStatus(ctx context.Context, pod *corev1.Pod, status string) error {
	patch := fmt.Sprintf(`{"metadata": {"uid": %q}, "status": %s}`, pod.UID, status)
	_, err := b.Clientset.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{}, "status")
	return err
}

// persist retries a request about a pod through a restart of the API server, until the pod is gone.
func persist(ctx context.Context, request func() error) {
	_ = Await(ctx, func() error {
		if err := request(); !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			return err
		}
		return nil
	})
}

package bed

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
)

// Pods turn ready one after another, so that controllers meet the states in between, and linger
// for a moment once deleted, as real ones do.
const (
	readyAfter   = 400 * time.Millisecond
	readyStagger = 150 * time.Millisecond
	stopAfter    = 500 * time.Millisecond
)

// BrokenTag is the tag of an image whose pods never turn ready.
const BrokenTag = "broken"

// kubelet pretends to run pods: it turns them ready, and runs the pods of Jobs on this machine.
type kubelet struct {
	bed     *Bed
	started atomic.Int64
	// running has a cancel function for each pod's UID; gates has a Gate for a namespace.
	running, gates sync.Map

	mu   sync.Mutex
	runs map[string][]HookRun
}

// Gate says whether a pod may turn ready yet.
type Gate func(*corev1.Pod) bool

// SetGate keeps the pods of a namespace from turning ready until the gate lets them. Nil lets all.
func (b *Bed) SetGate(namespace string, gate Gate) { b.kubelet.gates.Store(namespace, gate) }

// SetReady changes a pod's readiness, as a probe would.
func (b *Bed) SetReady(ctx context.Context, pod *corev1.Pod, ready bool) error {
	status := corev1.ConditionFalse
	if ready {
		status = corev1.ConditionTrue
	}
	return b.patchPodStatus(ctx, pod, fmt.Sprintf(`{"phase": "Running", "conditions": [{"type": "Ready", "status": %q, "lastTransitionTime": %q}]}`,
		status, time.Now().UTC().Format(time.RFC3339)))
}

func (b *Bed) patchPodStatus(ctx context.Context, pod *corev1.Pod, status string) error {
	patch := fmt.Sprintf(`{"metadata": {"uid": %q}, "status": %s}`, pod.UID, status)
	_, err := b.Clientset.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, "status")
	return err
}

func (b *Bed) startKubelet(ctx context.Context) error {
	k := &kubelet{bed: b, runs: map[string][]HookRun{}}
	b.kubelet, b.meter = k, newMeter()
	pods := informers.NewSharedInformerFactory(b.Clientset, 0).Core().V1().Pods().Informer()
	handle := func(object any, gone bool) {
		if last, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = last.Obj
		}
		if pod, ok := object.(*corev1.Pod); ok {
			b.meter.observe(pod, gone)
			k.observe(pod, gone)
		}
	}
	if _, err := pods.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { handle(object, false) },
		UpdateFunc: func(_, object any) { handle(object, false) },
		DeleteFunc: func(object any) { handle(object, true) },
	}); err != nil {
		return err
	}
	go pods.RunWithContext(b.life)
	if !cache.WaitForCacheSync(ctx.Done(), pods.HasSynced) {
		return errors.New("the kubelet could not list pods")
	}
	return nil
}

func (k *kubelet) observe(pod *corev1.Pod, gone bool) {
	if !gone && pod.DeletionTimestamp == nil {
		if _, known := k.running.Load(pod.UID); !known {
			ctx, cancel := context.WithCancel(k.bed.life)
			k.running.Store(pod.UID, cancel)
			go k.run(ctx, pod)
		}
		return
	}
	if value, known := k.running.LoadAndDelete(pod.UID); known {
		if cancel, ok := value.(context.CancelFunc); ok {
			cancel()
		}
	}
	if !gone {
		time.AfterFunc(stopAfter, func() {
			now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID}}
			persist(k.bed.life, func() error { return k.bed.Clientset.CoreV1().Pods(pod.Namespace).Delete(k.bed.life, pod.Name, now) })
		})
	}
}

func (k *kubelet) run(ctx context.Context, pod *corev1.Pod) {
	// A pod with no node is deleted at once, with no time spent terminating.
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID}, Target: corev1.ObjectReference{Kind: "Node", Name: "bed"}}
	persist(ctx, func() error {
		return k.bed.Clientset.CoreV1().Pods(pod.Namespace).Bind(ctx, binding, metav1.CreateOptions{})
	})
	if strings.HasSuffix(pod.Spec.Containers[0].Image, ":"+BrokenTag) {
		return
	}
	if _, ok := pod.Labels[batchv1.JobNameLabel]; ok {
		status := fmt.Sprintf(`{"phase": %q}`, k.runJob(ctx, pod))
		persist(ctx, func() error { return k.bed.patchPodStatus(ctx, pod, status) })
		return
	}
	time.Sleep(readyAfter + time.Duration(k.started.Add(1)%5)*readyStagger)
	persist(ctx, func() error {
		stored, _ := k.gates.Load(pod.Namespace)
		if gate, _ := stored.(Gate); gate != nil && !gate(pod) {
			return errors.New("the gate is shut")
		}
		return k.bed.SetReady(ctx, pod, true)
	})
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

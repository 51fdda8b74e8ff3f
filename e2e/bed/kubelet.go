package bed

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Pods turn ready one after another, so that controllers meet the states in between, and linger
// for a moment once deleted, as real ones do.
const (
	readyAfter   = 400 * time.Millisecond
	readyStagger = 150 * time.Millisecond
	stopAfter    = 500 * time.Millisecond
)

// kubelet pretends to run pods: it turns them ready, and runs the pods of Jobs on this machine.
type kubelet struct {
	bed     *Bed
	started atomic.Int64
	// running has a cancel function for each pod's UID.
	running sync.Map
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
	if Tag(pod) == BrokenTag {
		return
	}
	if _, ok := pod.Labels[batchv1.JobNameLabel]; ok {
		status := fmt.Sprintf(`{"phase": %q}`, k.runJob(ctx, pod))
		persist(ctx, func() error { return k.bed.patchPodStatus(ctx, pod, status) })
		return
	}
	if Tag(pod) == SlowTag {
		time.Sleep(SlowStart)
	}
	time.Sleep(readyAfter + time.Duration(k.started.Add(1)%5)*readyStagger)
	k.bed.readyWhenLet(ctx, pod)
}

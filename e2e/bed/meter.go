package bed

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// RolloutHashLabel is on the pods of a Rollout.
const RolloutHashLabel = "rollouts-pod-template-hash"

// Pods counts the pods of a namespace's Deployments and Rollouts.
type Pods struct {
	// Deployment and Rollout include pods that are terminating; Ready does not.
	Deployment, Rollout, Ready int
}

// Total is the number of pods that exist.
func (p Pods) Total() int { return p.Deployment + p.Rollout }

// Sample is the count after one event of the watch.
type Sample struct {
	Pods
	At time.Time
	// Pod is what the event was about, and Gone says that it was deleted.
	Pod  *corev1.Pod
	Gone bool
}

// meter counts pods from a watch, so it sees every state that there was, however short.
type meter struct {
	mu      sync.Mutex
	counted map[types.UID]Pods
	samples map[string][]Sample
}

func newMeter() *meter {
	return &meter{counted: map[types.UID]Pods{}, samples: map[string][]Sample{}}
}

// Serving reports whether a pod is ready and not terminating.
func Serving(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func (m *meter) observe(pod *corev1.Pod, gone bool) {
	var now Pods
	switch {
	case gone:
	case pod.Labels[RolloutHashLabel] != "":
		now.Rollout = 1
	case pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] != "":
		now.Deployment = 1
	}
	if now.Total() > 0 && Serving(pod) {
		now.Ready = 1
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	before := m.counted[pod.UID]
	if now == before {
		return
	}
	m.counted[pod.UID] = now
	samples := m.history(pod.Namespace)
	sum := samples[len(samples)-1].Pods
	sum.Deployment += now.Deployment - before.Deployment
	sum.Rollout += now.Rollout - before.Rollout
	sum.Ready += now.Ready - before.Ready
	m.samples[pod.Namespace] = append(samples, Sample{Pods: sum, At: time.Now(), Pod: pod, Gone: gone})
}

// history starts with an empty namespace.
func (m *meter) history(namespace string) []Sample {
	if m.samples[namespace] == nil {
		m.samples[namespace] = []Sample{{At: time.Now()}}
	}
	return m.samples[namespace]
}

// Timeline is a run of samples. It is never empty.
type Timeline []Sample

// Timeline returns every count that a namespace has had.
func (b *Bed) Timeline(namespace string) Timeline {
	b.meter.mu.Lock()
	defer b.meter.mu.Unlock()
	return slices.Clone(b.meter.history(namespace))
}

// Meter returns a function that gives the counts of a namespace from now until it is called.
func (b *Bed) Meter(namespace string) func() Timeline {
	from := len(b.Timeline(namespace)) - 1
	return func() Timeline { return b.Timeline(namespace)[from:] }
}

// Last is the latest count.
func (t Timeline) Last() Pods { return t[len(t)-1].Pods }

// FewestReady is the lowest number of ready pods.
func (t Timeline) FewestReady() int {
	return slices.MinFunc(t, func(a, b Sample) int { return a.Ready - b.Ready }).Ready
}

// MostPods is the highest number of pods.
func (t Timeline) MostPods() int {
	return slices.MaxFunc(t, func(a, b Sample) int { return a.Total() - b.Total() }).Total()
}

// MostDeploymentPods is the highest number of pods of Deployments.
func (t Timeline) MostDeploymentPods() int {
	return slices.MaxFunc(t, func(a, b Sample) int { return a.Deployment - b.Deployment }).Deployment
}

func (t Timeline) String() string {
	counts := make([]string, len(t))
	for i, s := range t {
		counts[i] = fmt.Sprintf("%d+%d/%d", s.Deployment, s.Rollout, s.Ready)
	}
	return "deployment+rollout/ready: " + strings.Join(counts, " ")
}

package bed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// gateCondition is a readiness gate, through which SetGate and SetReady work on a real node.
const gateCondition = "bed/gate"

// appPodPolicy gives the test app's pods a probe and the gate, and takes their requests away, which
// would let few of them fit. So a story's manifests are the same on either kubelet.
const appPodPolicy = `
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: app-pods}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  matchConditions:
    - {name: the-test-app, expression: 'object.spec.containers[0].image.startsWith("` + appRepository + `:")'}
  reinvocationPolicy: Never
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          [JSONPatch{op: "add", path: "/spec/readinessGates", value: [{"conditionType": "` + gateCondition + `"}]},
           JSONPatch{op: "add", path: "/spec/containers/0/resources", value: {}},
           JSONPatch{op: "add", path: "/spec/containers/0/readinessProbe",
             value: {"httpGet": dyn({"port": dyn(80), "path": dyn("/ready")}), "periodSeconds": dyn(1), "timeoutSeconds": dyn(10)}}]
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: app-pods}
spec: {policyName: app-pods}
`

func (b *Bed) fitAppPodsToNode(ctx context.Context) error {
	if err := b.Apply(ctx, "", appPodPolicy); err != nil {
		return err
	}
	return Await(ctx, func() error {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "trial"},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: appRepository + ":1"}}},
		}
		if err := b.Client.Create(ctx, pod, client.DryRunAll); err != nil {
			return err
		}
		if len(pod.Spec.ReadinessGates) == 0 {
			return errors.New("the policy for the test app's pods is not in force")
		}
		return nil
	})
}

// nodePods follows the pods on a real node: it opens their gates, and keeps their logs and last states.
type nodePods struct {
	bed *Bed

	mu   sync.Mutex
	last map[types.UID]*corev1.Pod
}

func (n *nodePods) observe(pod *corev1.Pod, _ bool) {
	n.mu.Lock()
	before := n.last[pod.UID]
	n.last[pod.UID] = pod
	n.mu.Unlock()

	if before == nil && len(pod.Spec.ReadinessGates) > 0 {
		go n.bed.readyWhenLet(n.bed.life, pod)
	}
	if !strings.HasPrefix(pod.Spec.Containers[0].Image, ImageRepository) {
		return
	}
	n.keepLogs(pod)
	if _, ofJob := pod.Labels[batchv1.JobNameLabel]; ofJob && ending(pod) != nil && ending(before) == nil {
		end := ending(pod)
		n.bed.hookRuns.add(pod.Namespace, HookRun{
			Args: pod.Spec.Containers[0].Args, Log: n.logs(pod.Namespace, pod.Name), Failed: end.ExitCode != 0, Duration: end.FinishedAt.Sub(end.StartedAt.Time),
		})
	}
}

// ending returns how a pod's container ended, if it has.
func ending(pod *corev1.Pod) *corev1.ContainerStateTerminated {
	if pod == nil || len(pod.Status.ContainerStatuses) == 0 {
		return nil
	}
	return pod.Status.ContainerStatuses[0].State.Terminated
}

// lastSeen returns a pod as it last was, even after it is gone.
func (n *nodePods) lastSeen(uid types.UID) *corev1.Pod {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.last[uid]
}

func (b *Bed) podLogs() string { return filepath.Join(b.Dir, "pods") }

// keepLogs gives each log of a pod a second name, since the kubelet removes the first with the pod.
func (n *nodePods) keepLogs(pod *corev1.Pod) {
	logs, _ := filepath.Glob(filepath.Join(n.bed.podLogs(), fmt.Sprintf("%s_%s_%s", pod.Namespace, pod.Name, pod.UID), "*", "*.log"))
	for _, log := range logs {
		// Most calls find the name taken by an earlier one.
		_ = os.Link(log, filepath.Join(n.bed.Dir, fmt.Sprintf("pod_%s_%s_%s", pod.Namespace, pod.Name, filepath.Base(log))))
	}
}

// logs returns all that standdown has printed in the pods whose names match a pattern.
func (n *nodePods) logs(namespace, pattern string) string {
	var printed strings.Builder
	files, _ := filepath.Glob(filepath.Join(n.bed.Dir, fmt.Sprintf("pod_%s_%s_*.log", namespace, pattern)))
	for _, file := range files {
		for line := range strings.Lines(readLog(file)) {
			// The runtime puts a time, the stream and a flag before each line.
			fields := strings.SplitN(line, " ", 4)
			printed.WriteString(fields[len(fields)-1])
		}
	}
	return printed.String()
}

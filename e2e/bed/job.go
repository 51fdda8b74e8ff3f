package bed

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// HookRun is one run of a Job's pod.
type HookRun struct {
	Args     []string
	Log      string
	Failed   bool
	Duration time.Duration
}

// HookRuns returns the Job pods that have ended in a namespace, oldest first.
func (b *Bed) HookRuns(namespace string) []HookRun { return b.hookRuns.of(namespace) }

// runJob runs the container's arguments as standdown, under the pod's ServiceAccount.
func (k *kubelet) runJob(ctx context.Context, pod *corev1.Pod) corev1.PodPhase {
	start := time.Now()
	log, err := k.runContainer(ctx, pod)
	run, phase := HookRun{Args: pod.Spec.Containers[0].Args, Log: string(log), Duration: time.Since(start)}, corev1.PodSucceeded
	if err != nil {
		run.Failed, run.Log, phase = true, run.Log+err.Error(), corev1.PodFailed
	}
	k.bed.hookRuns.add(pod.Namespace, run)
	return phase
}

func (k *kubelet) runContainer(ctx context.Context, pod *corev1.Pod) ([]byte, error) {
	container := pod.Spec.Containers[0]
	if container.Image != HookImage || len(container.Command) > 0 {
		return nil, fmt.Errorf("the pretend kubelet runs only the entry point of %s", HookImage)
	}
	kubeconfig, err := k.bed.KubeconfigFor(ctx, pod.Namespace, pod.Spec.ServiceAccountName)
	if err != nil {
		return nil, err
	}
	cmd := k.bed.Command(ctx, k.bed.Standdown, container.Args...)
	cmd.Env = append(cmd.Env, "KUBECONFIG="+kubeconfig)
	fields := map[string]string{"metadata.name": pod.Name, "metadata.namespace": pod.Namespace, "spec.serviceAccountName": pod.Spec.ServiceAccountName}
	for _, variable := range container.Env {
		if from := variable.ValueFrom; from != nil && from.FieldRef != nil {
			variable.Value = fields[from.FieldRef.FieldPath]
		}
		cmd.Env = append(cmd.Env, variable.Name+"="+variable.Value)
	}
	return cmd.CombinedOutput()
}

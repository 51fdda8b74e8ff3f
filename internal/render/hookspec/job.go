package hookspec

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/yaml"
)

const (
	containerName = "standdown"
	// baseDeadline covers scheduling, an image pull and all of a hook's work but PostSync's wait. Argo CD
	// takes a Job whose pod cannot start for Progressing, so only the Job's deadline ends such a sync.
	baseDeadline = 5 * time.Minute
	// finishedJobTTL is how long a finished Job stays, for its logs. Argo CD never prunes a hook.
	finishedJobTTL = 24 * time.Hour
)

// EnvJob tells PreSync the name of its own Job. It is no argument, because the image may be an
// earlier version, which would refuse one that it does not know.
const EnvJob = "STANDDOWN_HOOK_JOB"

func (s Set) args(phase string) []string {
	args := []string{"hook", strings.ToLower(phase)}
	if phase == PostSync {
		args = append(args, "--timeout="+s.Timeout.String())
	} else {
		for _, name := range s.Marked {
			args = append(args, "--mark="+name)
		}
	}
	return append(append(args, "--"), s.Deployments...)
}

func (s Set) job(phase string) (object, error) {
	template, err := patched(s.podTemplate(phase), s.PodTemplate)
	if err != nil {
		return object{}, fmt.Errorf("option hook-pod-template: %w", err)
	}
	if s.MayBeRenamed {
		addRenameCheck(&template.Spec)
	}
	// PreSync fails on purpose, to stop the sync, so it is not tried again. PostSync fails only if it is killed.
	deadline, retries := baseDeadline, int32(0)
	if phase == PostSync {
		deadline, retries = baseDeadline+s.Timeout, 2
	}
	return object{
		APIVersion: batchv1.SchemeGroupVersion.String(),
		Kind:       "Job",
		Metadata:   s.metadata(s.jobName(phase), phase, "0", "BeforeHookCreation"),
		Spec: &batchv1.JobSpec{
			ActiveDeadlineSeconds:   new(int64(deadline.Seconds())),
			BackoffLimit:            &retries,
			TTLSecondsAfterFinished: new(int32(finishedJobTTL.Seconds())),
			// An evicted or preempted pod is replaced, and does not count as a failure.
			PodFailurePolicy: &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
				Action:          batchv1.PodFailurePolicyActionIgnore,
				OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}},
			}}},
			Template: template,
		},
	}, nil
}

func (s Set) podTemplate(phase string) corev1.PodTemplateSpec {
	resources := func(cpu, memory string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
	}
	container := corev1.Container{
		Name:      containerName,
		Image:     s.Image,
		Args:      s.args(phase),
		Resources: corev1.ResourceRequirements{Requests: resources("50m", "64Mi"), Limits: resources("500m", "128Mi")},
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
	if phase == PreSync {
		container.Env = []corev1.EnvVar{{Name: EnvJob, Value: s.jobName(phase)}}
	}
	return corev1.PodTemplateSpec{
		// A mesh's sidecar would keep the pod running after the hook has ended.
		ObjectMeta: metav1.ObjectMeta{
			Labels:      map[string]string{"sidecar.istio.io/inject": "false", "kuma.io/sidecar-injection": "disabled"},
			Annotations: map[string]string{"linkerd.io/inject": "disabled", "consul.hashicorp.com/connect-inject": "false"},
		},
		Spec: corev1.PodSpec{
			ServiceAccountName: s.name(),
			RestartPolicy:      corev1.RestartPolicyNever,
			EnableServiceLinks: new(false),
			// The image has a numeric user. OpenShift picks another, and refuses a pod that names one.
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot:   new(true),
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Containers: []corev1.Container{container},
		},
	}
}

func patched(template corev1.PodTemplateSpec, patch string) (corev1.PodTemplateSpec, error) {
	if patch == "" {
		return template, nil
	}
	const advice = "write a pod template, such as {spec: {priorityClassName: high}}"
	var result corev1.PodTemplateSpec
	original, err := json.Marshal(template)
	if err != nil {
		return result, err
	}
	patchJSON, err := yaml.YAMLToJSON([]byte(patch))
	if err != nil {
		return result, err
	}
	merged, err := strategicpatch.StrategicMergePatch(original, patchJSON, result)
	if err != nil {
		return result, fmt.Errorf("%w; %s", err, advice)
	}
	if err := yaml.UnmarshalStrict(merged, &result); err != nil {
		return result, fmt.Errorf("%w; %s", err, advice)
	}
	for _, c := range result.Spec.Containers {
		if c.Image == "" {
			return result, fmt.Errorf("container %q has no image; the hooks' own container is called %s", c.Name, containerName)
		}
	}
	return result, nil
}

package hookspec

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

// A Kustomize function cannot see the layers above it. Their prefix or suffix renames the Deployment
// but not the hooks' arguments, and a hook passes over a Deployment that does not exist, so the claim
// would be skipped in silence. The ServiceAccount is renamed along with it, which a pod can see.
const (
	envRenderedAs = "STANDDOWN_RENDERED_AS"
	envRunningAs  = "STANDDOWN_RUNNING_AS"
)

// RenameRemedy says how to get hooks that no later layer renames.
const RenameRemedy = "run the standdown function last, in the outermost kustomization"

func addRenameCheck(pod *corev1.PodSpec) {
	running := &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "spec.serviceAccountName"}}
	for i := range pod.Containers {
		c := &pod.Containers[i]
		if c.Name == containerName {
			c.Env = append(c.Env, corev1.EnvVar{Name: envRenderedAs, Value: pod.ServiceAccountName}, corev1.EnvVar{Name: envRunningAs, ValueFrom: running})
		}
	}
}

// VerifyNotRenamed fails in the pod of a hook that was renamed after it was rendered.
func VerifyNotRenamed(getenv func(string) string) error {
	rendered, running := getenv(envRenderedAs), getenv(envRunningAs)
	if rendered != running {
		return fmt.Errorf("the hooks were rendered as %s and then renamed to %s, so they name Deployments that do not exist; %s", rendered, running, RenameRemedy)
	}
	return nil
}

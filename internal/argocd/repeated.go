package argocd

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// RepeatedKey describes the first entry that a pod template has twice in a list whose entries Kubernetes merges
// by key, as in "container web has the variable MODE twice". It is empty if there is none.
//
// The API server accepts such a Deployment, but Argo CD cannot match it to its schema, and then applies no
// managedFieldsManagers rule to it, in silence (argoproj/argo-cd#18402). RepeatedKeyRemedy says what to do.
func RepeatedKey(pod *corev1.PodSpec) string {
	for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
		if name, found := repeated(c.Env, func(v corev1.EnvVar) string { return v.Name }); found {
			return fmt.Sprintf("container %s has the variable %s twice", c.Name, name)
		}
		if port, found := repeated(c.Ports, portKey); found {
			return fmt.Sprintf("container %s has the port %s twice", c.Name, port)
		}
	}
	if name, found := repeated(pod.ImagePullSecrets, func(s corev1.LocalObjectReference) string { return s.Name }); found {
		return fmt.Sprintf("imagePullSecrets has %q twice", name)
	}
	if ip, found := repeated(pod.HostAliases, func(a corev1.HostAlias) string { return a.IP }); found {
		return fmt.Sprintf("hostAliases has %s twice", ip)
	}
	return ""
}

// RepeatedKeyRemedy is the advice for a Deployment with a RepeatedKey. Its rule goes by path, which needs no schema.
func RepeatedKeyRemedy(deployment string) string {
	return fmt.Sprintf("remove one of the two, or add {group: apps, kind: Deployment, name: %q, jsonPointers: [%s]} to the Application's ignoreDifferences",
		deployment, ReplicasPointer)
}

func portKey(p corev1.ContainerPort) string {
	return fmt.Sprintf("%d/%s", p.ContainerPort, cmp.Or(p.Protocol, corev1.ProtocolTCP))
}

func repeated[T any](entries []T, keyOf func(T) string) (key string, found bool) {
	seen := map[string]bool{}
	for _, entry := range entries {
		key := keyOf(entry)
		if seen[key] {
			return key, true
		}
		seen[key] = true
	}
	return "", false
}

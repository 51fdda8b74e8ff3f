package bed

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Strategies of a Rollout. Those with Services name the ones that Services renders for "web".
const (
	Canary       = "{canary: {steps: [{setWeight: 40}, {pause: {duration: 1s}}]}}"
	PausedCanary = "{canary: {steps: [{setWeight: 20}, {pause: {}}]}}"
	StableCanary = "{canary: {stableService: web, canaryService: web-preview}}"
	BlueGreen    = "{blueGreen: {activeService: web, previewService: web-preview, scaleDownDelaySeconds: 1}}"
)

// Tags of the test app. The good ones are "1" to "9".
const (
	// BadTag turns ready and answers, and stands for a release that must get no traffic.
	BadTag = "bad"
	// BrokenTag never turns ready.
	BrokenTag = "broken"
	// SlowTag turns ready SlowStart later than a good one.
	SlowTag = "slow"
)

// SlowStart is how much longer a pod with SlowTag takes to turn ready.
const SlowStart = 15 * time.Second

// Tag returns the tag of a pod's image.
func Tag(pod *corev1.Pod) string {
	image := pod.Spec.Containers[0].Image
	return image[strings.LastIndex(image, ":")+1:]
}

// NoCount leaves spec.replicas out.
const NoCount = -1

// Deployment describes a Deployment's manifest.
type Deployment struct {
	// Name is "web" by default, and Tag "1".
	Name, Tag           string
	Replicas            int
	Labels, Annotations map[string]string
}

// YAML renders the manifest.
func (d Deployment) YAML() string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: %[1]s%[2]s
spec:%[3]s
  selector:
    matchLabels: {app: %[1]s}
  template:
    metadata:
      labels: {app: %[1]s}
    spec:
      containers:
        - name: app
          image: %[4]s
          resources:
            requests: {cpu: 250m, memory: 64Mi}
`, cmp.Or(d.Name, "web"), metadata(d.Labels, d.Annotations), count(d.Replicas), appRepository+":"+cmp.Or(d.Tag, "1"))
}

// Rollout describes the manifest of a Rollout that borrows a Deployment's template.
type Rollout struct {
	// Name is "web" by default, Deployment is Name, and Strategy is Canary.
	Name, Deployment, Strategy string
	ScaleDown                  string
	Replicas                   int
	Labels, Annotations        map[string]string
}

// YAML renders the manifest.
func (r Rollout) YAML() string {
	name, scaleDown := cmp.Or(r.Name, "web"), ""
	if r.ScaleDown != "" {
		scaleDown = ", scaleDown: " + r.ScaleDown
	}
	return fmt.Sprintf(`---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: %s%s
spec:%s
  workloadRef: {apiVersion: apps/v1, kind: Deployment, name: %s%s}
  strategy: %s
`, name, metadata(r.Labels, r.Annotations), count(r.Replicas), cmp.Or(r.Deployment, name), scaleDown, cmp.Or(r.Strategy, Canary))
}

// Services renders the Services "web" and "web-preview", which select the pods of "web".
func Services() string {
	const service = "---\n{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {selector: {app: web}, ports: [{port: 80}]}}\n"
	return fmt.Sprintf(service, "web") + fmt.Sprintf(service, "web-preview")
}

// Files makes the one file of a repository from manifests.
func Files(manifests ...string) map[string]string {
	return map[string]string{"app.yaml": strings.Join(manifests, "")}
}

func metadata(labels, annotations map[string]string) (lines string) {
	if len(labels) > 0 {
		lines += "\n  labels: " + string(toJSON(labels))
	}
	if len(annotations) > 0 {
		lines += "\n  annotations: " + string(toJSON(annotations))
	}
	return lines
}

func count(replicas int) string {
	if replicas == NoCount {
		return ""
	}
	return fmt.Sprintf("\n  replicas: %d", replicas)
}

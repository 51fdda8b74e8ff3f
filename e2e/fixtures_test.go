package e2e

import (
	"fmt"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/pair"
)

const web = scene.Web

const (
	respectIgnores = "RespectIgnoreDifferences=true"
	outOfSyncOnly  = "ApplyOutOfSyncOnly=true"
	serverSideDiff = "ServerSideDiff=true"
	ignoreTheCount = "[{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}]"
)

func drainAnnotation(value string) map[string]string {
	return map[string]string{pair.AnnotationDrain: value}
}

func hpa(apiVersion, kind string) string {
	return fmt.Sprintf(`---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec: {minReplicas: 2, maxReplicas: 20, scaleTargetRef: {apiVersion: %s, kind: %s, name: web}}
`, apiVersion, kind)
}

// scaledObjectCRD is as much of KEDA as standdown sees.
const scaledObjectCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: scaledobjects.keda.sh}
spec:
  group: keda.sh
  scope: Namespaced
  names: {kind: ScaledObject, plural: scaledobjects}
  versions:
    - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

const scaledObject = `---
{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: queue}, spec: {scaleTargetRef: {name: web}}}
`

const anything = `[{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]`

const serverSide = "ServerSideApply=true"

var (
	five        = bed.Deployment{Replicas: 5}
	progressive = bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively}
)

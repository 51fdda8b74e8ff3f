package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/pair"
)

// doubledPair makes "web" a Deployment of 5 beside a Healthy Rollout of 5 on revision 2, where Argo
// Rollouts drains no more.
func (s *scene) doubledPair(strategy string) {
	s.t.Helper()
	s.apply(bed.Deployment{Replicas: 0}.YAML(), bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively, Strategy: strategy}.YAML())
	s.awaitPhase(web, "Healthy")
	s.apply(bed.Deployment{Replicas: 0, Tag: "2"}.YAML())
	s.awaitRevision(2)
	s.must(s.Client.Status().Patch(s.ctx, s.rolloutObject(web), mergePatch(`{"status": {"promoteFull": true}}`)))
	s.awaitPhase(web, "Healthy")
	s.apply(bed.Deployment{Replicas: 5, Tag: "2"}.YAML())
	s.awaitPods(5, 5)
	s.awaitPhase(web, "Healthy")
}

func (s *scene) awaitRevision(revision int) {
	s.t.Helper()
	s.await(func() error {
		if got := s.rollout(web).Annotations[pair.AnnotationRevision]; got != strconv.Itoa(revision) {
			return fmt.Errorf("the Rollout is on revision %q, want %d", got, revision)
		}
		return nil
	})
}

// script is the state of a Rollout that Argo Rollouts ignores, for states that are hard to hold still.
type script struct {
	// name is "web" by default, deployment is name, phase is Healthy and revision is 2.
	name, deployment, phase string
	revision                int
	replicas, available     int
	scaleDown               string
}

// play makes the Rollout, with a status that is up to date.
func (s *scene) play(r script) {
	s.t.Helper()
	name := cmp.Or(r.name, web)
	s.apply(bed.Rollout{
		Name: name, Deployment: r.deployment, Replicas: r.replicas, ScaleDown: r.scaleDown,
		Labels:      map[string]string{"argo-rollouts.argoproj.io/controller-instance-id": "scripted"},
		Annotations: map[string]string{pair.AnnotationRevision: strconv.Itoa(cmp.Or(r.revision, 2))},
	}.YAML())
	s.must(s.Client.Status().Patch(s.ctx, s.rolloutObject(name), mergePatch(
		`{"status": {"phase": %q, "readyReplicas": %d, "availableReplicas": %[2]d, "observedGeneration": "%d", "workloadObservedGeneration": "%d"}}`,
		cmp.Or(r.phase, "Healthy"), r.available, s.rollout(name).Generation, s.deployment(cmp.Or(r.deployment, name)).Generation)))
}

// serving is a scripted Rollout behind which a Deployment may drain.
var serving = script{replicas: 5, available: 5, scaleDown: pair.Progressively}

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

// account makes a ServiceAccount with these rules, and returns the flag that acts as it.
func (s *scene) account(rules string) string {
	s.t.Helper()
	s.apply(fmt.Sprintf(`---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: user}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: user}, rules: %s}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: user}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: user}
subjects: [{kind: ServiceAccount, name: user}]
`, strings.Replace(rules, "[", "[{apiGroups: [example.com], resources: [markers], verbs: [get]}, ", 1)))
	// The API server learns of a Role a moment after it is written.
	s.await(func() error {
		review, err := s.Clientset.AuthorizationV1().SubjectAccessReviews().Create(s.ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:" + s.ns + ":user",
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: s.ns, Group: "example.com", Resource: "markers", Verb: "get"},
		}}, metav1.CreateOptions{})
		if err == nil && !review.Status.Allowed {
			err = errors.New("the Role is not in force")
		}
		return err
	})
	kubeconfig, err := s.KubeconfigFor(s.ctx, s.ns, "user")
	s.must(err)
	return "--kubeconfig=" + kubeconfig
}

const anything = `[{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]`

// notOfARollout is a gate that keeps the pods of Rollouts from turning ready.
func notOfARollout(pod *corev1.Pod) bool { return pod.Labels[bed.RolloutHashLabel] == "" }

package e2e

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/pair"
)

// web names the Deployment and the Rollout of most tests.
const web = "web"

func (s *scene) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: s.ns, Name: name}
}

func (s *scene) deployment(name string) *appsv1.Deployment {
	s.t.Helper()
	d := &appsv1.Deployment{}
	s.must(s.Client.Get(s.ctx, s.key(name), d))
	return d
}

func (s *scene) rolloutObject(name string) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetGroupVersionKind(live.RolloutKind)
	o.SetNamespace(s.ns)
	o.SetName(name)
	return o
}

func (s *scene) rollout(name string) *pair.Rollout {
	s.t.Helper()
	o, r := s.rolloutObject(name), &pair.Rollout{}
	s.must(s.Client.Get(s.ctx, s.key(name), o))
	s.must(runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, r))
	return r
}

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}

// scale sets a Deployment's count as the named writer.
func (s *scene) scale(name, writer string, replicas int) {
	s.t.Helper()
	_, err := s.Clientset.AppsV1().Deployments(s.ns).Patch(s.ctx, name, types.MergePatchType,
		fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, replicas), metav1.PatchOptions{FieldManager: writer}, "scale")
	s.must(err)
}

func (s *scene) abort(name string) {
	s.t.Helper()
	s.must(s.Client.Status().Patch(s.ctx, s.rolloutObject(name), mergePatch(`{"status": {"abort": true}}`)))
}

func (s *scene) expectCount(name string, want int32) {
	s.t.Helper()
	if d := s.deployment(name); *d.Spec.Replicas != want {
		s.t.Fatalf("Deployment %s is at %d, want %d; conditions: %+v", name, *d.Spec.Replicas, want, d.Status.Conditions)
	}
}

func (s *scene) awaitCount(name string, want int32) {
	s.t.Helper()
	s.await(func() error {
		if d := s.deployment(name); *d.Spec.Replicas != want {
			return fmt.Errorf("Deployment %s is at %d, want %d; conditions: %+v", name, *d.Spec.Replicas, want, d.Status.Conditions)
		}
		return nil
	})
}

// awaitCondition waits until the Deployment has a condition with this reason, and returns it.
func (s *scene) awaitCondition(name, kind string, reason core.Reason) (c *appsv1.DeploymentCondition) {
	s.t.Helper()
	s.await(func() error {
		d := s.deployment(name)
		if c = core.Condition(d, kind); c == nil || c.Reason != string(reason) {
			return fmt.Errorf("Deployment %s lacks %s with reason %s: %+v", name, kind, reason, d.Status.Conditions)
		}
		return nil
	})
	return c
}

func (s *scene) awaitNoCondition(name, kind string) {
	s.t.Helper()
	s.await(func() error {
		if c := core.Condition(s.deployment(name), kind); c != nil {
			return fmt.Errorf("Deployment %s still has %+v", name, c)
		}
		return nil
	})
}

// awaitPhase waits until a Rollout's status is up to date and has this phase.
func (s *scene) awaitPhase(name, phase string) {
	s.t.Helper()
	s.await(func() error {
		if r := s.rollout(name); r.Status.Phase != phase || !r.Current(s.deployment(r.Deployment()).Generation) {
			return fmt.Errorf("Rollout %s is not %s: %+v", name, phase, r.Status)
		}
		return nil
	})
}

// awaitPods waits until the namespace has exactly these pods, all of them ready.
func (s *scene) awaitPods(deployment, rollout int) {
	s.t.Helper()
	s.awaitExactly(bed.Pods{Deployment: deployment, Rollout: rollout, Ready: deployment + rollout})
}

func (s *scene) awaitExactly(want bed.Pods) {
	s.t.Helper()
	s.await(func() error {
		if timeline := s.Timeline(s.ns); timeline.Last() != want {
			return fmt.Errorf("want %+v; %s", want, timeline)
		}
		return nil
	})
}

func (s *scene) expectReady(timeline bed.Timeline, atLeast int) {
	s.t.Helper()
	if timeline.FewestReady() < atLeast {
		s.t.Fatalf("ready pods fell to %d, want at least %d; %s", timeline.FewestReady(), atLeast, timeline)
	}
}

func (s *scene) expectNoDeploymentPod(timeline bed.Timeline) {
	s.t.Helper()
	if timeline.MostDeploymentPods() > 0 {
		s.t.Fatalf("the Deployment ran pods; %s", timeline)
	}
}

// events returns standdown's events of a type and reason.
func (s *scene) events(kind string, reason core.Reason) []corev1.Event {
	s.t.Helper()
	var list corev1.EventList
	s.must(s.Client.List(s.ctx, &list, client.InNamespace(s.ns)))
	return slices.DeleteFunc(list.Items, func(e corev1.Event) bool {
		return e.Source.Component != "standdown" || e.Type != kind || e.Reason != string(reason)
	})
}

// requests returns what the namespace's ServiceAccounts have asked of the API server.
func (s *scene) requests(keep func(bed.Request) bool) []bed.Request {
	s.t.Helper()
	requests, err := s.Requests(s.ns)
	s.must(err)
	return slices.DeleteFunc(requests, func(r bed.Request) bool { return !keep(r) })
}

const refusalPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [%[2]s]}]
  validations:
    - expression: '!((%[3]s) && (request.dryRun || !("system:masters" in request.userInfo.groups)))'
      message: frozen for the sale
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`

// refuse has admission turn down the updates of "web" by ServiceAccounts, on "deployments" or on
// "deployments/scale", and returns a function that ends that.
func (s *scene) refuse(resource string) (lift func()) {
	s.t.Helper()
	policy := fmt.Sprintf(refusalPolicy, s.ns, resource, `request.name == "web" && !request.userInfo.username.contains(":argocd:")`)
	awaitPolicy := func(want bool) {
		s.await(func() error {
			_, err := s.Clientset.AppsV1().Deployments(s.ns).Patch(s.ctx, web, types.MergePatchType, []byte(`{"spec": {"replicas": 77}}`),
				metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}, strings.Split(resource, "/")[1:]...)
			if refused := err != nil && strings.Contains(err.Error(), "frozen"); refused != want {
				return fmt.Errorf("want the policy in force: %t; a dry run gave: %w", want, err)
			}
			return nil
		})
	}
	s.apply(policy)
	awaitPolicy(true)
	return func() {
		s.kubectl(policy, "delete", "--filename=-")
		awaitPolicy(false)
	}
}

// awaitAvailable waits until the Deployment "web" itself says that it has this many pods available.
func (s *scene) awaitAvailable(want int32) {
	s.t.Helper()
	s.await(func() error {
		if status := s.deployment(web).Status; status.AvailableReplicas != want {
			return fmt.Errorf("want %d pods available: %+v", want, status)
		}
		return nil
	})
}

func (s *scene) service() *corev1.Service {
	s.t.Helper()
	service := &corev1.Service{}
	s.must(s.Client.Get(s.ctx, s.key(web), service))
	return service
}

// awaitServiceReleased waits until the Service "web" selects more than one Rollout's pods.
func (s *scene) awaitServiceReleased() {
	s.t.Helper()
	s.await(func() error {
		if selector := s.service().Spec.Selector; selector[bed.RolloutHashLabel] != "" {
			return fmt.Errorf("the Service still selects %v", selector)
		}
		return nil
	})
}

package scene

import (
	"fmt"
	"slices"
	"strconv"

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

// Web names the Deployment and the Rollout of most tests.
const Web = "web"

// Key names an object of the namespace.
func (s *Scene) Key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: s.NS, Name: name}
}

// Deployment reads a Deployment.
func (s *Scene) Deployment(name string) *appsv1.Deployment {
	s.T.Helper()
	d := &appsv1.Deployment{}
	s.Must(s.Client.Get(s.Ctx, s.Key(name), d))
	return d
}

// RolloutObject names a Rollout, for a write.
func (s *Scene) RolloutObject(name string) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetGroupVersionKind(live.RolloutKind)
	o.SetNamespace(s.NS)
	o.SetName(name)
	return o
}

// Rollout reads a Rollout.
func (s *Scene) Rollout(name string) *pair.Rollout {
	s.T.Helper()
	o, r := s.RolloutObject(name), &pair.Rollout{}
	s.Must(s.Client.Get(s.Ctx, s.Key(name), o))
	s.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, r))
	return r
}

// MergePatch formats a JSON merge patch.
func MergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}

// Scale sets a Deployment's count as the named writer.
func (s *Scene) Scale(name, writer string, replicas int) {
	s.T.Helper()
	_, err := s.Clientset.AppsV1().Deployments(s.NS).Patch(s.Ctx, name, types.MergePatchType,
		fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, replicas), metav1.PatchOptions{FieldManager: writer}, "scale")
	s.Must(err)
}

// Abort aborts a Rollout's release.
func (s *Scene) Abort(name string) {
	s.T.Helper()
	s.Must(s.Client.Status().Patch(s.Ctx, s.RolloutObject(name), MergePatch(`{"status": {"abort": true}}`)))
}

// ExpectCount checks a Deployment's count.
func (s *Scene) ExpectCount(name string, want int32) {
	s.T.Helper()
	if d := s.Deployment(name); *d.Spec.Replicas != want {
		s.T.Fatalf("Deployment %s is at %d, want %d; conditions: %+v", name, *d.Spec.Replicas, want, d.Status.Conditions)
	}
}

// AwaitCount waits for a Deployment's count.
func (s *Scene) AwaitCount(name string, want int32) {
	s.T.Helper()
	s.Await(func() error {
		if d := s.Deployment(name); *d.Spec.Replicas != want {
			return fmt.Errorf("Deployment %s is at %d, want %d; conditions: %+v", name, *d.Spec.Replicas, want, d.Status.Conditions)
		}
		return nil
	})
}

// AwaitCondition waits until the Deployment has a condition with this reason, and returns it.
func (s *Scene) AwaitCondition(name, kind string, reason core.Reason) (c *appsv1.DeploymentCondition) {
	s.T.Helper()
	s.Await(func() error {
		d := s.Deployment(name)
		if c = core.Condition(d, kind); c == nil || c.Reason != string(reason) {
			return fmt.Errorf("Deployment %s lacks %s with reason %s: %+v", name, kind, reason, d.Status.Conditions)
		}
		return nil
	})
	return c
}

// AwaitNoCondition waits until the Deployment has no condition of this type.
func (s *Scene) AwaitNoCondition(name, kind string) {
	s.T.Helper()
	s.Await(func() error {
		if c := core.Condition(s.Deployment(name), kind); c != nil {
			return fmt.Errorf("Deployment %s still has %+v", name, c)
		}
		return nil
	})
}

// AwaitPhase waits until a Rollout's status is up to date and has this phase.
func (s *Scene) AwaitPhase(name, phase string) {
	s.T.Helper()
	s.Await(func() error {
		if r := s.Rollout(name); r.Status.Phase != phase || !r.Current(s.Deployment(r.Deployment()).Generation) {
			return fmt.Errorf("Rollout %s is not %s: %+v", name, phase, r.Status)
		}
		return nil
	})
}

// Events returns standdown's events of a type and reason.
func (s *Scene) Events(kind string, reason core.Reason) []corev1.Event {
	s.T.Helper()
	var list corev1.EventList
	s.Must(s.Client.List(s.Ctx, &list, client.InNamespace(s.NS)))
	return slices.DeleteFunc(list.Items, func(e corev1.Event) bool {
		return e.Source.Component != "standdown" || e.Type != kind || e.Reason != string(reason)
	})
}

// AwaitAvailable waits until the Deployment "web" itself says that it has this many pods available.
func (s *Scene) AwaitAvailable(want int32) {
	s.T.Helper()
	s.Await(func() error {
		if status := s.Deployment(Web).Status; status.AvailableReplicas != want {
			return fmt.Errorf("want %d pods available: %+v", want, status)
		}
		return nil
	})
}

// Service reads the Service "web".
func (s *Scene) Service() *corev1.Service {
	s.T.Helper()
	service := &corev1.Service{}
	s.Must(s.Client.Get(s.Ctx, s.Key(Web), service))
	return service
}

// AwaitServiceFreed waits until the Service "web" selects more than one Rollout's pods.
func (s *Scene) AwaitServiceFreed() {
	s.T.Helper()
	s.Await(func() error {
		if selector := s.Service().Spec.Selector; selector[bed.RolloutHashLabel] != "" {
			return fmt.Errorf("the Service still selects %v", selector)
		}
		return nil
	})
}

// AwaitEvent waits for one of standdown's events, and returns its message.
func (s *Scene) AwaitEvent(kind string, reason core.Reason) (message string) {
	s.T.Helper()
	s.Await(func() error {
		events := s.Events(kind, reason)
		if len(events) == 0 {
			return fmt.Errorf("no %s event with the reason %s", kind, reason)
		}
		message = events[0].Message
		return nil
	})
	return message
}

// RevisionOf is etcd's revision of an object's last write, which orders writes of different kinds.
func (s *Scene) RevisionOf(o client.Object) int {
	revision, err := strconv.Atoi(o.GetResourceVersion())
	s.Must(err)
	return revision
}

// NextServiceChange returns a function that gives the Service "web" as its next write leaves it.
func (s *Scene) NextServiceChange() func() *corev1.Service {
	s.T.Helper()
	changes, err := s.Clientset.CoreV1().Services(s.NS).Watch(s.Ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + Web, ResourceVersion: s.Service().ResourceVersion})
	s.Must(err)
	s.T.Cleanup(changes.Stop)
	return func() *corev1.Service {
		service, ok := (<-changes.ResultChan()).Object.(*corev1.Service)
		if !ok {
			s.T.Fatal("the Service did not change")
		}
		return service
	}
}

// Remove deletes the Rollout "web", and does not wait for it to go.
func (s *Scene) Remove(policy metav1.DeletionPropagation) {
	s.T.Helper()
	s.Must(s.Client.Delete(s.Ctx, s.RolloutObject(Web), client.PropagationPolicy(policy)))
}

package scene

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// ShutGate keeps every pod that is not ready yet from turning so.
func (s *Scene) ShutGate() { s.SetGate(s.NS, func(*corev1.Pod) bool { return false }) }

// OpenGate lets all pods turn ready.
func (s *Scene) OpenGate() { s.SetGate(s.NS, nil) }

// ReplicaSets reads those of the namespace.
func (s *Scene) ReplicaSets() []appsv1.ReplicaSet {
	s.T.Helper()
	var list appsv1.ReplicaSetList
	s.Must(s.Client.List(s.Ctx, &list, client.InNamespace(s.NS)))
	return list.Items
}

// AwaitKept waits until the Deployment "web" says that old pods stay, with this text in the reason why.
func (s *Scene) AwaitKept(text string) {
	s.T.Helper()
	s.Await(func() error {
		if c := core.Condition(s.Deployment(Web), pair.ConditionPodsKept); c == nil || !strings.Contains(c.Message, text) {
			return fmt.Errorf("want old pods to stay %q, got %+v; %s", text, c, s.Timeline(s.NS))
		}
		return nil
	})
}

// AwaitMarked waits until a ReplicaSet has one of standdown's annotations.
func (s *Scene) AwaitMarked(annotation string) {
	s.T.Helper()
	s.Await(func() error {
		if !slices.ContainsFunc(s.ReplicaSets(), func(rs appsv1.ReplicaSet) bool { return rs.Annotations[annotation] != "" }) {
			return fmt.Errorf("no ReplicaSet has %s; %s", annotation, s.Timeline(s.NS))
		}
		return nil
	})
}

// AwaitNothingKept waits until neither a ReplicaSet nor the Deployment "web" says that pods are kept.
func (s *Scene) AwaitNothingKept() {
	s.T.Helper()
	s.Await(func() error {
		for _, rs := range s.ReplicaSets() {
			if mark := rs.Annotations[pair.AnnotationKept]; mark != "" {
				return fmt.Errorf("ReplicaSet %s is still kept: %s", rs.Name, mark)
			}
		}
		return nil
	})
	s.AwaitNoCondition(Web, pair.ConditionPodsKept)
}

// AwaitOnlyTag waits until every pod runs this version of the test app, and is ready.
func (s *Scene) AwaitOnlyTag(tag string) {
	s.T.Helper()
	s.Await(func() error {
		var pods corev1.PodList
		s.Must(s.Client.List(s.Ctx, &pods, client.InNamespace(s.NS)))
		for i := range pods.Items {
			if pod := &pods.Items[i]; bed.Tag(pod) != tag || !bed.Serving(pod) {
				return fmt.Errorf("want only ready pods of %s, got %s of %s; %s", tag, pod.Name, bed.Tag(pod), s.Timeline(s.NS))
			}
		}
		return nil
	})
}

// AwaitGone waits until an object does not exist.
func (s *Scene) AwaitGone(o client.Object) {
	s.T.Helper()
	s.Await(func() error {
		err := s.Client.Get(s.Ctx, client.ObjectKeyFromObject(o), o)
		if err == nil {
			return fmt.Errorf("%s is still there, with the finalizers %v", o.GetName(), o.GetFinalizers())
		}
		return client.IgnoreNotFound(err)
	})
}

// DescribeOnFailure has a story that fails print who owns the pods, and what was recorded and told.
func (s *Scene) DescribeOnFailure() {
	s.T.Cleanup(func() {
		if !s.T.Failed() {
			return
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(s.Ctx), bed.Patience)
		defer cancel()
		var (
			sets        appsv1.ReplicaSetList
			deployments appsv1.DeploymentList
			events      corev1.EventList
		)
		for _, list := range []client.ObjectList{&sets, &deployments, &events} {
			s.Must(s.Client.List(ctx, list, client.InNamespace(s.NS)))
		}
		for i := range sets.Items {
			rs := &sets.Items[i]
			if owner := metav1.GetControllerOf(rs); owner != nil {
				s.T.Logf("%s %s has %+v", owner.Kind, owner.Name, core.ReplicaSetOf(rs))
			}
		}
		for _, d := range deployments.Items {
			for _, c := range d.Status.Conditions {
				s.T.Logf("Deployment %s of %d: %s %s: %s", d.Name, *d.Spec.Replicas, c.Type, c.Reason, c.Message)
			}
		}
		slices.SortFunc(events.Items, func(a, b corev1.Event) int { return s.RevisionOf(&a) - s.RevisionOf(&b) })
		for _, e := range events.Items {
			if e.InvolvedObject.Kind == "Deployment" || e.InvolvedObject.Kind == "Rollout" {
				s.T.Logf("%s %s on %s: %s", e.LastTimestamp.Format("04:05"), e.Source.Component, e.InvolvedObject.Name, e.Message)
			}
		}
	})
}

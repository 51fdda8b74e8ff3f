package scene

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/pair"
)

// DoubledPair makes "web" a Deployment of 5 beside a Healthy Rollout of 5 on revision 2, where Argo
// Rollouts drains no more.
func (s *Scene) DoubledPair(strategy string) {
	s.T.Helper()
	s.Apply(bed.Deployment{Replicas: 0}.YAML(), bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively, Strategy: strategy}.YAML())
	s.AwaitPhase(Web, "Healthy")
	s.Apply(bed.Deployment{Replicas: 0, Tag: "2"}.YAML())
	s.AwaitRevision(2)
	s.Must(s.Client.Status().Patch(s.Ctx, s.RolloutObject(Web), MergePatch(`{"status": {"promoteFull": true}}`)))
	s.AwaitPhase(Web, "Healthy")
	s.Apply(bed.Deployment{Replicas: 5, Tag: "2"}.YAML())
	s.AwaitPods(5, 5)
	s.AwaitPhase(Web, "Healthy")
}

// AwaitRevision waits until the Rollout "web" is on a revision.
func (s *Scene) AwaitRevision(revision int) {
	s.T.Helper()
	s.Await(func() error {
		if got := s.Rollout(Web).Annotations[pair.AnnotationRevision]; got != strconv.Itoa(revision) {
			return fmt.Errorf("the Rollout is on revision %q, want %d", got, revision)
		}
		return nil
	})
}

// Script is the state of a Rollout that Argo Rollouts ignores, for states that are hard to make last.
type Script struct {
	// Name is "web" by default, deployment is name, phase is Healthy and revision is 2.
	Name, Deployment, Phase string
	Revision                int
	Replicas, Available     int
	ScaleDown               string
}

// Play makes the Rollout, with a status that is up to date.
func (s *Scene) Play(r Script) {
	s.T.Helper()
	name := cmp.Or(r.Name, Web)
	s.Apply(bed.Rollout{
		Name: name, Deployment: r.Deployment, Replicas: r.Replicas, ScaleDown: r.ScaleDown,
		Labels:      map[string]string{"argo-rollouts.argoproj.io/controller-instance-id": "scripted"},
		Annotations: map[string]string{pair.AnnotationRevision: strconv.Itoa(cmp.Or(r.Revision, 2))},
	}.YAML())
	s.Must(s.Client.Status().Patch(s.Ctx, s.RolloutObject(name), MergePatch(
		`{"status": {"phase": %q, "readyReplicas": %d, "availableReplicas": %[2]d, "observedGeneration": "%d", "workloadObservedGeneration": "%d"}}`,
		cmp.Or(r.Phase, "Healthy"), r.Available, s.Rollout(name).Generation, s.Deployment(cmp.Or(r.Deployment, name)).Generation)))
}

// Serving is a scripted Rollout behind which a Deployment may drain.
var Serving = Script{Replicas: 5, Available: 5, ScaleDown: pair.Progressively}

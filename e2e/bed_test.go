package e2e

import (
	"testing"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
)

// The stories' checks of traffic mean something only if these two hold.

func TestBedLosesNoRequestInARollingUpdate(t *testing.T) {
	s := scene.New(t)
	s.Apply(bed.Services(), bed.Deployment{Replicas: 2}.YAML())
	traffic := s.StartTraffic()

	s.Apply(bed.Deployment{Replicas: 2, Tag: bed.BadTag}.YAML())
	s.Kubectl("", "rollout", "status", "deployment/web")
	s.AwaitPods(2, 0)

	traffic.AwaitAnswerFrom("1")
	traffic.AwaitAnswerFrom(bed.BadTag)
	traffic.ExpectNoFailure()
}

func TestBedLosesRequestsWhenNoPodServes(t *testing.T) {
	t.Parallel()
	for name, cause := range map[string][]string{
		"all pods deleted":  {"delete", "pods", "--all", "--wait=false"},
		"selector mistyped": {"set", "selector", "service/web", "app=wbe"},
	} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			s.Apply(bed.Services(), bed.Deployment{Replicas: 2, Tag: bed.SlowTag}.YAML())
			s.AwaitPods(2, 0)
			traffic := s.StartTraffic()
			traffic.ExpectNoFailure()

			s.Kubectl("", cause...)
			traffic.AwaitFailure()
		})
	}
}

package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/pair"
)

var applies = map[string][]string{
	"client-side": {"apply", "--filename=-"},
	"server-side": {"apply", "--filename=-", "--server-side", "--force-conflicts", "--field-manager=argocd-controller"},
}

func TestClaimIsNeededOrAMissingCountBecomesOne(t *testing.T) {
	t.Parallel()
	for name, apply := range applies {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			s.Kubectl(bed.Deployment{Replicas: 5}.YAML(), apply...)
			s.Kubectl(bed.Deployment{Replicas: bed.NoCount}.YAML(), apply...)
			s.ExpectCount(web, 1)
		})
	}
}

func TestClaimSurvivesEveryKindOfApply(t *testing.T) {
	t.Parallel()
	for before, first := range applies {
		for after, second := range applies {
			for _, count := range []int{0, 5} {
				t.Run(fmt.Sprintf("%d %s then %s", count, before, after), func(t *testing.T) {
					s := scene.New(t)
					s.Kubectl(bed.Deployment{Replicas: count}.YAML(), first...)
					s.Expect(s.Standdown("claim", web), 0, fmt.Sprintf("claimed the count of %d", count))
					for _, tag := range []string{"2", "3"} {
						s.Kubectl(bed.Deployment{Replicas: bed.NoCount, Tag: tag}.YAML(), second...)
						s.ExpectCount(web, int32(count))
					}
				})
			}
		}
	}
}

func TestClaimKeepsWhatItDoesNotKnowAndWritesOnce(t *testing.T) {
	s := scene.New(t)
	as := s.Account(anything)
	s.Kubectl(bed.Deployment{Replicas: 5, Annotations: map[string]string{"example.com/team": "a <b> & \"c\""}}.YAML(), applies["client-side"]...)
	s.Kubectl("", "annotate", "deployment", web, "standdown/from-a-later-release=kept")

	s.Expect(s.Standdown("claim", web, "--mode=mark", "--dry-run", as), 0, "field ownership, last-applied, mark label", "dry run")
	if writes := s.Requests(bed.Request.Writes); len(writes) > 0 {
		t.Fatalf("a dry run wrote: %v", writes)
	}
	s.Expect(s.Standdown("claim", web, "--mode=mark", as), 0)
	d := s.Deployment(web)
	if d.Annotations["example.com/team"] != "a <b> & \"c\"" || d.Annotations["standdown/from-a-later-release"] != "kept" || d.Labels[pair.LabelMode] != pair.ModeMark {
		t.Fatalf("annotations %v, labels %v", d.Annotations, d.Labels)
	}
	s.Contains(d.Annotations[corev1.LastAppliedConfigAnnotation], `"selector"`, "example.com/team")

	before := len(s.Requests(bed.Request.Writes))
	s.Expect(s.Standdown("claim", web, "--mode=mark", as), 0, "already claimed")
	if writes := s.Requests(bed.Request.Writes); before == 0 || len(writes) != before {
		t.Fatalf("%d writes before the second claim, and after it %v", before, writes)
	}
}

func TestClaimOfAMissingDeploymentFailsAndCreatesNothing(t *testing.T) {
	s := scene.New(t)
	s.Expect(s.Standdown("claim", "absent"), 1, s.NS+"/absent", "not found")
	if listed := s.Kubectl("", "get", "deployments", "--output=name"); listed != "" {
		t.Fatalf("there is now %s", listed)
	}
}

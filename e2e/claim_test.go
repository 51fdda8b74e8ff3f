package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/pair"
)

var applies = map[string][]string{
	"client-side": {"apply", "--filename=-"},
	"server-side": {"apply", "--filename=-", "--server-side", "--force-conflicts", "--field-manager=argocd-controller"},
}

func TestWithoutAClaimAMissingCountBecomesOne(t *testing.T) {
	t.Parallel()
	for name, apply := range applies {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.kubectl(bed.Deployment{Replicas: 5}.YAML(), apply...)
			s.kubectl(bed.Deployment{Replicas: bed.NoCount}.YAML(), apply...)
			s.expectCount(web, 1)
		})
	}
}

func TestClaimSurvivesEveryKindOfApply(t *testing.T) {
	t.Parallel()
	for before, first := range applies {
		for after, second := range applies {
			for _, count := range []int{0, 5} {
				t.Run(fmt.Sprintf("%d %s then %s", count, before, after), func(t *testing.T) {
					s := newScene(t)
					s.kubectl(bed.Deployment{Replicas: count}.YAML(), first...)
					s.expect(s.standdown("claim", web), 0, fmt.Sprintf("claimed the count of %d", count))
					for _, tag := range []string{"2", "3"} {
						s.kubectl(bed.Deployment{Replicas: bed.NoCount, Tag: tag}.YAML(), second...)
						s.expectCount(web, int32(count))
					}
				})
			}
		}
	}
}

func TestClaimKeepsWhatItDoesNotKnowAndWritesOnce(t *testing.T) {
	s := newScene(t)
	as := s.account(anything)
	s.kubectl(bed.Deployment{Replicas: 5, Annotations: map[string]string{"example.com/team": "a <b> & \"c\""}}.YAML(), applies["client-side"]...)
	s.kubectl("", "annotate", "deployment", web, "standdown/from-a-later-release=kept")

	s.expect(s.standdown("claim", web, "--mode=mark", "--dry-run", as), 0, "field ownership, last-applied, mark label", "dry run")
	if writes := s.requests(bed.Request.Writes); len(writes) > 0 {
		t.Fatalf("a dry run wrote: %v", writes)
	}
	s.expect(s.standdown("claim", web, "--mode=mark", as), 0)
	d := s.deployment(web)
	if d.Annotations["example.com/team"] != "a <b> & \"c\"" || d.Annotations["standdown/from-a-later-release"] != "kept" || d.Labels[pair.LabelMode] != pair.ModeMark {
		t.Fatalf("annotations %v, labels %v", d.Annotations, d.Labels)
	}
	s.contains(d.Annotations[corev1.LastAppliedConfigAnnotation], `"selector"`, "example.com/team")

	before := len(s.requests(bed.Request.Writes))
	s.expect(s.standdown("claim", web, "--mode=mark", as), 0, "already claimed")
	if writes := s.requests(bed.Request.Writes); before == 0 || len(writes) != before {
		t.Fatalf("%d writes before the second claim, and after it %v", before, writes)
	}
}

func TestClaimOfAMissingDeploymentFailsAndCreatesNothing(t *testing.T) {
	s := newScene(t)
	s.expect(s.standdown("claim", "absent"), 1, s.ns+"/absent", "not found")
	if listed := s.kubectl("", "get", "deployments", "--output=name"); listed != "" {
		t.Fatalf("there is now %s", listed)
	}
}

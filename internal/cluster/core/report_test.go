package core

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/standdown/standdown/internal/pair"
)

func TestReportedStateAndSurplus(t *testing.T) {
	for name, c := range map[string]struct {
		change  change
		state   Reason
		surplus int32
		blocked bool
	}{
		"doubled":                  {all(), Doubled, 5, false},
		"drained":                  {at(0), Drained, 0, false},
		"unmanaged, once blocked":  {all(scaleDown(""), blockedBy(WriteRefused)), Unmanaged, 5, false},
		"refused":                  {blockedBy(WriteRefused), WriteRefused, 5, true},
		"refused, then drained":    {all(blockedBy(WriteRefused), at(0)), Drained, 0, false},
		"the only pods there are":  {all(wants(0), status("Healthy", 0)), RolloutEmpty, 0, false},
		"a move within its total":  {all(scaleDown(""), annotated(pair.AnnotationHold, "handover:10")), Held, 0, false},
		"a move in surge":          {annotated(pair.AnnotationHold, "handover:8"), Held, 2, false},
		"handed back, then synced": {annotated(pair.AnnotationHold, "handback:5"), Held, 5, false},
	} {
		s := doubled(c.change)
		if r := Describe(s, Decide(s, Policy{}, noon)); r.State != c.state || r.Surplus != c.surplus || r.BlockedSince.IsZero() == c.blocked {
			t.Errorf("%s: got %+v", name, r)
		}
	}
}

func TestSurplusRequestsWhatItsPodsWould(t *testing.T) {
	cpu := func(amount string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
	}
	s := doubled()
	s.Deployment.Spec.Template.Spec = corev1.PodSpec{
		InitContainers: []corev1.Container{
			{Resources: corev1.ResourceRequirements{Requests: cpu("200m")}},
			{RestartPolicy: new(corev1.ContainerRestartPolicyAlways), Resources: corev1.ResourceRequirements{Requests: cpu("50m")}},
		},
		Containers: []corev1.Container{
			{Resources: corev1.ResourceRequirements{Requests: cpu("100m"), Limits: cpu("2")}},
			{Resources: corev1.ResourceRequirements{Limits: cpu("300m")}},
		},
	}
	// The sidecar, the first container's request and the second's limit; the init container needs less.
	if r := Describe(s, Decide(s, Policy{}, noon)); r.MilliCPU != 5*450 {
		t.Errorf("got %d millicores", r.MilliCPU)
	}
}

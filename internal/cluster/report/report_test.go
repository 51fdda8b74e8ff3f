package report

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// fixture is a Deployment beside a Healthy Rollout on revision 2.
type fixture struct {
	deployment, rollout int32
	unmanaged           bool
	hold                string
	// condition, if set, is True with this reason and message.
	condition string
	reason    core.Reason
	message   string
}

func (f fixture) snapshot() core.Snapshot {
	d := &appsv1.Deployment{Spec: appsv1.DeploymentSpec{Replicas: &f.deployment}, Status: appsv1.DeploymentStatus{AvailableReplicas: min(f.deployment, f.rollout)}}
	if f.hold != "" {
		d.Annotations = map[string]string{pair.AnnotationHold: f.hold}
	}
	if f.condition != "" {
		d.Status.Conditions = []appsv1.DeploymentCondition{{
			Type: appsv1.DeploymentConditionType(f.condition), Status: corev1.ConditionTrue, Reason: string(f.reason), Message: f.message, LastTransitionTime: metav1.NewTime(noon),
		}}
	}
	r := pair.Rollout{
		ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{pair.AnnotationRevision: "2"}},
		Spec:       pair.RolloutSpec{Replicas: &f.rollout},
		Status:     pair.RolloutStatus{Phase: "Healthy", ObservedGeneration: "0", WorkloadObservedGeneration: "0", AvailableReplicas: f.rollout},
	}
	if !f.unmanaged {
		r.Spec.WorkloadRef.ScaleDown = pair.Progressively
	}
	return core.Snapshot{Deployment: d, Rollouts: []pair.Rollout{r}}
}

func describe(s core.Snapshot) Report { return Describe(s, core.Decide(s, core.Policy{}, noon)) }

func TestReportedStateAndSurplus(t *testing.T) {
	const blocked = pair.ConditionDrainBlocked
	for name, c := range map[string]struct {
		fixture
		state   core.Reason
		surplus int32
		blocked bool
	}{
		"doubled":                  {fixture{deployment: 5, rollout: 5}, core.Doubled, 5, false},
		"drained":                  {fixture{rollout: 5}, core.Drained, 0, false},
		"unmanaged, once blocked":  {fixture{deployment: 5, rollout: 5, unmanaged: true, condition: blocked, reason: core.WriteRefused}, core.Unmanaged, 5, false},
		"refused":                  {fixture{deployment: 5, rollout: 5, condition: blocked, reason: core.WriteRefused}, core.WriteRefused, 5, true},
		"refused, then drained":    {fixture{rollout: 5, condition: blocked, reason: core.WriteRefused}, core.Drained, 0, false},
		"the only pods there are":  {fixture{deployment: 5}, core.RolloutEmpty, 0, false},
		"a move within its total":  {fixture{deployment: 5, rollout: 5, unmanaged: true, hold: "handover:10"}, core.Held, 0, false},
		"a move in surge":          {fixture{deployment: 5, rollout: 5, hold: "handover:8"}, core.Held, 2, false},
		"handed back, then synced": {fixture{deployment: 5, rollout: 5, hold: "handback:5"}, core.Held, 5, false},
		"its pods are kept":        {fixture{rollout: 5, condition: pair.ConditionPodsKept, reason: core.PodsKept}, core.PodsKept, 0, false},
		"about to be restored":     {fixture{condition: pair.ConditionStandby, message: `{"standdown":3,"phase":"Leaving"}`}, core.Restoring, 0, false},
	} {
		if r := describe(c.snapshot()); r.State != c.state || r.Surplus != c.surplus || r.BlockedSince.IsZero() == c.blocked {
			t.Errorf("%s: got %+v", name, r)
		}
	}
}

func TestSurplusRequestsWhatItsPodsWould(t *testing.T) {
	cpu := func(amount string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
	}
	s := fixture{deployment: 5, rollout: 5}.snapshot()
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
	if r := describe(s); r.MilliCPU != 5*450 {
		t.Errorf("got %d millicores", r.MilliCPU)
	}
}

package metric

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// doubled is a Deployment of 4 beside a Healthy Rollout, which has been so for some time.
func doubled(name, scaleDown string, age time.Duration) core.Snapshot {
	d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}, Spec: appsv1.DeploymentSpec{Replicas: new(int32(4))}}
	d.Spec.Template.Spec.Overhead = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("250m")}
	d.Status.Conditions = []appsv1.DeploymentCondition{{Type: pair.ConditionDrained, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(time.Now().Add(-age))}}
	return core.Snapshot{Deployment: d, Rollouts: []pair.Rollout{{
		Spec:   pair.RolloutSpec{Replicas: new(int32(4)), WorkloadRef: pair.WorkloadRef{ScaleDown: scaleDown}},
		Status: pair.RolloutStatus{Phase: "Healthy", ObservedGeneration: "0", WorkloadObservedGeneration: "0", AvailableReplicas: 4},
	}}}
}

func TestEveryPairHasItsSeriesAndOnlyAManagedSurplusAges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unpaired := doubled("alone", pair.OnSuccess, 3*time.Hour)
		unpaired.Rollouts = nil
		pairs := []core.Snapshot{doubled("web", pair.OnSuccess, time.Minute), doubled("both", pair.Never, time.Hour), unpaired}
		c := NewCollector(func() ([]core.Snapshot, error) { return pairs, nil }, core.Policy{})
		var want strings.Builder
		names := []string{}
		for _, family := range []struct {
			Metric
			series []string
		}{
			{oldestSurplus, []string{" 60"}},
			{oldestBlocked, []string{" 0"}},
			{state, []string{`{deployment="both",namespace="shop",state="Unmanaged"} 1`, `{deployment="web",namespace="shop",state="Doubled"} 1`}},
			{surplusCPU, []string{`{deployment="both",drainer="nobody",namespace="shop"} 1`, `{deployment="web",drainer="` + pairs[0].Drainer().String() + `",namespace="shop"} 1`}},
		} {
			names = append(names, family.Name)
			want.WriteString("# HELP " + family.Name + " " + family.Help + "\n# TYPE " + family.Name + " gauge\n")
			for _, series := range family.series {
				want.WriteString(family.Name + series + "\n")
			}
		}
		if err := testutil.CollectAndCompare(c, strings.NewReader(want.String()), names...); err != nil {
			t.Error(err)
		}
	})
}

func TestPairsThatCannotBeReadFailTheScrape(t *testing.T) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(NewCollector(func() ([]core.Snapshot, error) { return nil, errors.New("no cache") }, core.Policy{}))
	if _, err := registry.Gather(); err == nil || !strings.Contains(err.Error(), "no cache") {
		t.Fatalf("the scrape gave %v", err)
	}
}

package live

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/cluster/report"
	"github.com/standdown/standdown/internal/pair"
)

func decode[T any](t *testing.T, text string, args ...any) *T {
	t.Helper()
	var object T
	if err := yaml.Unmarshal(fmt.Appendf(nil, text, args...), &object); err != nil {
		t.Fatal(err)
	}
	return &object
}

// servedDeployment takes a count, and the message of a Standby condition.
const servedDeployment = `
metadata:
  {name: web, namespace: shop, generation: 4, labels: {team: shop, standdown/managed: "true"},
   annotations: {note: long, kubectl.kubernetes.io/last-applied-configuration: '{"kind": "Deployment", "spec": {"replicas": 4}}'},
   managedFields: [{manager: argocd-controller, operation: Update, time: "2030-01-01T00:00:00Z", fieldsV1: {"f:spec": {"f:replicas": {}, "f:template": {}}}}]}
spec: {replicas: %d, template: {spec: {containers: [{name: app, resources: {limits: {cpu: 250m}}}]}}}
status:
  availableReplicas: %[1]d
  conditions: [{type: Progressing, status: "True"}, {type: Standby, status: "True", message: %q}]
`

// healthyRollout takes a name, the Deployment that it refers to, and a count.
const healthyRollout = `
metadata: {name: %s, namespace: shop, uid: %[1]s, generation: 1, annotations: {rollout.argoproj.io/revision: "2"}}
spec: {workloadRef: {apiVersion: apps/v1, kind: Deployment, name: %s, scaleDown: onsuccess}, replicas: %d}
status: {phase: Healthy, observedGeneration: "1", workloadObservedGeneration: "4", availableReplicas: %[3]d}
`

const activeHPA = `
metadata: {name: %s, namespace: shop}
spec: {scaleTargetRef: {apiVersion: %s, kind: %s, name: %s}, maxReplicas: 20}
status: {conditions: [{type: AbleToScale, status: "True"}, {type: ScalingActive, status: "True"}]}
`

func TestASnapshotHasOnlyWhatBearsOnItsDeployment(t *testing.T) {
	around := newSurroundings()
	for _, r := range [][2]string{{"web", "web"}, {"canary", "web"}, {"moved", "other"}} {
		around.addRollout(decode[pair.Rollout](t, healthyRollout, r[0], r[1], 5))
	}
	for _, a := range [][]any{
		{"own", "apps/v1", "Deployment", "web"}, {"canary's", "argoproj.io/v1alpha1", "Rollout", "canary"},
		{"a-namesake's", "apps/v1", "Deployment", "canary"}, {"a-statefulset's", "apps/v1", "StatefulSet", "web"},
		{"a-stranger's", "argoproj.io/v1alpha1", "Rollout", "moved"},
	} {
		around.addAutoscaler("shop", autoscalerOf(decode[autoscalingv2.HorizontalPodAutoscaler](t, activeHPA, a...)))
	}
	for record, detached := range map[string]bool{
		`{"rollouts": [{"name": "web", "uid": "web"}]}`:       false,
		`{"rollouts": [{"name": "gone", "uid": "gone"}]}`:     false,
		`{"rollouts": [{"name": "moved", "uid": "earlier"}]}`: false,
		`{"rollouts": [{"name": "moved", "uid": "moved"}]}`:   true,
	} {
		s := around.snapshot(decode[appsv1.Deployment](t, servedDeployment, 0, record))
		var names []string
		for _, r := range s.Rollouts {
			names = append(names, r.Name)
		}
		for _, a := range s.Autoscalers {
			names = append(names, a.Name)
		}
		if !slices.Equal(names, []string{"canary", "web", "own", "canary's"}) || (len(s.Detached) > 0) != detached {
			t.Errorf("with the record %s, it has %v, and Detached is %v", record, names, s.Detached)
		}
	}
}

func TestTrimmingChangesNoDecisionAndNoReport(t *testing.T) {
	now := time.Date(2030, 1, 1, 1, 0, 0, 0, time.UTC)
	for want, c := range map[core.Reason]struct {
		deployment, rollout int
		record              string
	}{
		core.Drained:  {5, 5, `{}`},
		core.Stepping: {10, 2, `{}`},
		core.Restored: {1, 0, `{"rollouts": [{"name": "gone", "uid": "gone"}], "replicas": 7, "left": "2030-01-01T00:59:00Z"}`},
	} {
		d, r := decode[appsv1.Deployment](t, servedDeployment, c.deployment, c.record), decode[pair.Rollout](t, healthyRollout, "web", "web", c.rollout)
		hpa := decode[autoscalingv2.HorizontalPodAutoscaler](t, activeHPA, "load", "argoproj.io/v1alpha1", "Rollout", "web")
		whole := core.Snapshot{Deployment: d, Rollouts: []pair.Rollout{*r}, Autoscalers: []core.Autoscaler{autoscalerOf(hpa)}}
		trimmed := core.Snapshot{Deployment: TrimDeployment(d), Rollouts: []pair.Rollout{*trimRollout(r)}, Autoscalers: []core.Autoscaler{autoscalerOf(trimHPA(hpa))}}

		a, b := core.Decide(whole, core.Policy{Restores: true}, now), core.Decide(trimmed, core.Policy{Restores: true}, now)
		if a.Reason != want || !reflect.DeepEqual(a, b) || report.Describe(whole, a) != report.Describe(trimmed, b) {
			t.Errorf("want %s of both:\n%+v\n%+v", want, a, b)
		}
		if text := trimmed.Deployment.String(); strings.Contains(text, "long") || strings.Contains(text, "team") || strings.Contains(text, "Progressing") {
			t.Errorf("it keeps what nothing reads: %s", text)
		}
		if twice := TrimDeployment(trimmed.Deployment); twice.String() != trimmed.Deployment.String() {
			t.Errorf("trimming twice gives %s", twice)
		}
	}
}

func TestTrimmingKeepsWhenArgoCDLastWroteARestoredDeployment(t *testing.T) {
	now := time.Date(2030, 1, 1, 1, 0, 0, 0, time.UTC)
	d := decode[appsv1.Deployment](t, servedDeployment, 5,
		`{"rollouts": [{"name": "gone", "uid": "gone"}], "left": "2030-01-01T00:59:47Z", "restored": "2030-01-01T00:59:50Z"}`)
	d.Status.ObservedGeneration = d.Generation
	d.ManagedFields[0].FieldsV1.Raw = []byte(`{"f:spec":{"f:template":{}}}`)
	d.ManagedFields = append(d.ManagedFields, metav1.ManagedFieldsEntry{Manager: pair.RestoreFieldManager, Subresource: "scale", FieldsV1: ownership.OnlyReplicas})
	for trims := range 3 {
		if due := core.Decide(core.Snapshot{Deployment: d}, core.Policy{Restores: true}, now).Due; !due.Equal(now.Add(50 * time.Second)) {
			t.Errorf("trimmed %d times, the record stays until %s", trims, due)
		}
		d = TrimDeployment(d)
	}
}

func TestOnlyADenialIsARefusal(t *testing.T) {
	for code, want := range map[int]bool{400: true, 403: true, 422: true, 401: false, 404: false, 409: false, 429: false, 500: false, 503: false, 504: false} {
		err := fmt.Errorf("scale: %w", &apierrors.StatusError{ErrStatus: metav1.Status{Code: int32(code)}})
		if Refusal(err) != want {
			t.Errorf("%d is a refusal: %t", code, !want)
		}
	}
	if Refusal(nil) || Refusal(errors.New("connection refused")) {
		t.Error("an error with no answer is a refusal")
	}
}

func TestACountIsLeftWithNoOwnerWhereAnApplyWouldConflict(t *testing.T) {
	const applied = `{metadata: {managedFields: [{manager: %s, operation: Apply, fieldsV1: {"f:spec": {"f:replicas": {}, "f:selector": {}}}}]}, spec: {replicas: %d}}`
	apply, update := types.ApplyPatchType, types.MergePatchType
	for _, c := range []struct {
		manager string
		from    int
		want    []types.PatchType
	}{
		{"argocd-controller", 0, []types.PatchType{apply}},
		{"kustomize-controller", 0, []types.PatchType{apply}},
		{"anything-else", 5, []types.PatchType{update}},
		{"helm", 5, []types.PatchType{update}},
		{"kubectl", 0, []types.PatchType{apply, apply, update}},
	} {
		writes := scaleWrites(decode[appsv1.Deployment](t, applied, c.manager, c.from), 3, pair.FieldManager)
		sameKind := func(w scaleWrite, kind types.PatchType) bool { return w.kind == kind }
		if !slices.EqualFunc(writes, c.want, sameKind) || *writes[len(writes)-1].replicas != 3 {
			t.Errorf("%s at %d: %+v", c.manager, c.from, writes)
		}
	}
}

func TestASummarySaysWhatWasDone(t *testing.T) {
	s := core.Snapshot{Deployment: decode[appsv1.Deployment](t, servedDeployment, 5, "{}")}
	drain, fault := core.Decision{Reason: core.Drained, Message: "all well", Scale: new(int32(0))}, errors.New("no answer")
	for want, o := range map[string]Outcome{
		"no such Deployment": {Err: apierrors.NewNotFound(schema.GroupResource{}, "web")},
		"no answer":          {Snapshot: s, Decision: drain, Err: fault},
		"would scale from 5 to 0 (Drained): all well":       {Snapshot: s, Decision: drain},
		"scaled from 5 to 0 (Drained): all well; no answer": {Snapshot: s, Decision: drain, Scaled: true, Err: fault},
		"left at 5 (Held): on hold; lift it":                {Snapshot: s, Decision: core.Decision{Reason: core.Held, Message: "on hold", Next: "lift it"}},
	} {
		if got := o.Summary(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

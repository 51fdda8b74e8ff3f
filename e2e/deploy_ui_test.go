package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/argoproj/gitops-engine/pkg/health"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/pair"
)

const (
	uiSettings = "../deploy/argocd-ui/argocd-cm.yaml"
	healthKey  = "resource.customizations.health.apps_Deployment"
)

var (
	drainedCondition    = appsv1.DeploymentCondition{Type: pair.ConditionDrained, Status: corev1.ConditionTrue, Message: "standdown drained it"}
	notDrainedCondition = appsv1.DeploymentCondition{Type: pair.ConditionDrained, Status: corev1.ConditionFalse, Message: "standdown waits"}
	blockedCondition    = appsv1.DeploymentCondition{Type: pair.ConditionDrainBlocked, Status: corev1.ConditionTrue, Message: "standdown is blocked"}
	keptCondition       = appsv1.DeploymentCondition{Type: pair.ConditionPodsKept, Status: corev1.ConditionTrue, Message: "standdown keeps 5 pods"}
)

// settledDeployment is one that Kubernetes has brought to its count.
func settledDeployment(count int32, conditions ...appsv1.DeploymentCondition) *appsv1.Deployment {
	return &appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: metav1.ObjectMeta{Name: web, Generation: 1},
		Spec:       appsv1.DeploymentSpec{Replicas: &count},
		Status:     appsv1.DeploymentStatus{ObservedGeneration: 1, Replicas: count, UpdatedReplicas: count, AvailableReplicas: count, Conditions: conditions},
	}
}

func saveYAML(s *scene.Scene, object any) string {
	s.T.Helper()
	content, err := yaml.Marshal(object)
	s.Must(err)
	path := filepath.Join(s.T.TempDir(), "object.yaml")
	s.WriteFile(string(content), path)
	return path
}

// runLua has Argo CD's own runner apply a script of the settings to an object.
func runLua(s *scene.Scene, settings, command string, object any, args ...string) string {
	s.T.Helper()
	line := []string{"admin", "settings", "resource-overrides", command, "--argocd-cm-path=" + settings, saveYAML(s, object)}
	return s.RunTool(tools.ArgoCD, "", append(line, args...)...)
}

// deploymentsInEveryState crosses each order of the counts with all else that Argo CD's check reads.
func deploymentsInEveryState() (all []*appsv1.Deployment) {
	now := metav1.Now()
	states := []func(*appsv1.Deployment){
		func(d *appsv1.Deployment) { d.Spec.Paused = true },
		func(d *appsv1.Deployment) { d.Generation++ },
		func(d *appsv1.Deployment) {
			d.Status.Conditions = append(d.Status.Conditions, appsv1.DeploymentCondition{Type: appsv1.DeploymentProgressing, Reason: "ProgressDeadlineExceeded"})
		},
		func(d *appsv1.Deployment) { d.DeletionTimestamp = &now },
		func(d *appsv1.Deployment) { d.Finalizers = []string{"argocd.argoproj.io/hook-finalizer"} },
	}
	ours := [][]appsv1.DeploymentCondition{nil, {drainedCondition}, {notDrainedCondition}, {blockedCondition}, {keptCondition}}
	for counts := range 1 << 4 {
		for chosen := range 1 << len(states) {
			count := func(bit int) int32 { return int32(counts>>bit&1) * 2 }
			d := settledDeployment(count(0), ours[len(all)%len(ours)]...)
			d.Status.Replicas, d.Status.UpdatedReplicas, d.Status.AvailableReplicas = count(1), count(2), count(3)
			for bit, enter := range states {
				if chosen>>bit&1 == 1 {
					enter(d)
				}
			}
			all = append(all, d)
		}
	}
	justCreated, noCount := settledDeployment(2), settledDeployment(0)
	justCreated.Status, noCount.Spec.Replicas = appsv1.DeploymentStatus{}, nil
	return append(all, justCreated, noCount)
}

// Argo CD takes a second to start, so one run judges all the Deployments.
const judgeEach = `
local function judge(obj)
%s
end
local statuses = {}
for i, d in ipairs(obj.deployments) do
  statuses[i] = judge(d).status
end
return {status = "Healthy", message = table.concat(statuses, " ")}
`

func TestDeployHealthScriptNeverChangesAStatus(t *testing.T) {
	s := scene.NewWithoutNamespace(t)
	settings := ofKind[corev1.ConfigMap](s, "ConfigMap", s.ReadFile(uiSettings))[0]
	settings.Data[healthKey] = fmt.Sprintf(judgeEach, settings.Data[healthKey])
	deployments := deploymentsInEveryState()
	carrier := struct {
		*appsv1.Deployment `json:",inline"`
		Deployments        []*appsv1.Deployment `json:"deployments"`
	}{settledDeployment(0), deployments}

	_, message, _ := strings.Cut(runLua(s, saveYAML(s, settings), "health", carrier), "MESSAGE:")
	statuses := strings.Fields(message)
	s.ExpectSame("the number of verdicts", len(statuses), len(deployments))
	for i, d := range deployments {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(d)
		s.Must(err)
		want, err := health.GetResourceHealth(&unstructured.Unstructured{Object: fields}, nil)
		s.Must(err)
		if statuses[i] != string(want.Status) {
			t.Fatalf("the script says %s, and Argo CD %s, of %v", statuses[i], want.Status, fields)
		}
	}
}

func TestDeployHealthMessageSaysWhatStanddownDoes(t *testing.T) {
	s := scene.NewWithoutNamespace(t)
	starting := settledDeployment(5, drainedCondition, keptCondition)
	starting.Status.AvailableReplicas = 2
	for want, d := range map[string]*appsv1.Deployment{
		"Healthy\nMESSAGE: standdown drained it":                               settledDeployment(0, drainedCondition),
		"Healthy\nMESSAGE: standdown is blocked":                               settledDeployment(11, notDrainedCondition, blockedCondition),
		"Progressing\nMESSAGE: Available pods: 2 of 5. standdown keeps 5 pods": starting,
		// What is left of an install that is gone.
		"Healthy\nMESSAGE: ": settledDeployment(12, drainedCondition),
	} {
		s.ExpectSame("the health", runLua(s, uiSettings, "health", d), "STATUS: "+want+"\n")
	}
}

func TestDeployActionsHoldAndUnholdBesideTheBuiltInOnes(t *testing.T) {
	s := scene.NewWithoutNamespace(t)
	// Each name is followed by whether it is disabled.
	list := func(d *unstructured.Unstructured) string {
		return strings.Join(strings.Fields(runLua(s, uiSettings, "list-actions", d)), " ")
	}
	changes := func(d *unstructured.Unstructured, action string) (lines []string) {
		for line := range strings.Lines(runLua(s, uiSettings, "run-action", d, action)) {
			if strings.HasPrefix(line, "<") || strings.HasPrefix(line, ">") {
				lines = append(lines, strings.Join(strings.Fields(line), " "))
			}
		}
		return lines
	}
	// A typed Deployment would have nulls, which Lua drops.
	objects, err := bed.Objects(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: in-no-pair}
spec: {replicas: 5}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: drained}
spec: {replicas: 0}
status: {conditions: [{type: Drained, status: "True"}]}
`)
	s.Must(err)
	inNoPair, drained, held := objects[0], objects[1], objects[1].DeepCopy()
	held.SetAnnotations(map[string]string{pair.AnnotationHold: "true"})

	builtIn := list(inNoPair)
	s.Contains(builtIn, "restart false")
	s.ExpectSame("the actions of a drained Deployment", list(drained), builtIn+" standdown-hold false standdown-unhold true")
	s.ExpectSame("the actions of a held Deployment", list(held), builtIn+" standdown-hold true standdown-unhold false")
	s.ExpectSame("what hold changes", changes(drained, "standdown-hold"), []string{"> annotations:", `> standdown/hold: "true"`})
	s.ExpectSame("what unhold changes", changes(held, "standdown-unhold"), []string{"< annotations:", `< standdown/hold: "true"`})

	held.SetAnnotations(map[string]string{pair.AnnotationHold: "handback:10", "team": "shop"})
	s.ExpectSame("what hold changes in a move", changes(held, "standdown-hold"), []string(nil))
	s.ExpectSame("what unhold changes beside another annotation", changes(held, "standdown-unhold"), []string{"< standdown/hold: handback:10"})
}

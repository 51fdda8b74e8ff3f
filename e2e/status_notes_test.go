package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/audit"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

const vpaCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: verticalpodautoscalers.autoscaling.k8s.io
  annotations: {api-approved.kubernetes.io: unapproved}
spec:
  group: autoscaling.k8s.io
  scope: Namespaced
  names: {kind: VerticalPodAutoscaler, plural: verticalpodautoscalers}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

func TestStatusSaysWhatStillPointsAtADrainedDeployment(t *testing.T) {
	s := scene.New(t)
	s.Must(s.ApplyCRD(s.Ctx, vpaCRD))
	s.Apply(bed.Deployment{Annotations: drainAnnotation(pair.OnSuccess)}.YAML(), hpa("apps/v1", "Deployment"),
		bed.Rollout{Replicas: 1, Strategy: "{canary: {stableMetadata: {labels: {role: stable}}}}"}.YAML(), `---
{apiVersion: v1, kind: Service, metadata: {name: front}, spec: {selector: {app: web, role: stable}, ports: [{port: 80}]}}
---
{apiVersion: autoscaling.k8s.io/v1, kind: VerticalPodAutoscaler, metadata: {name: size}, spec: {targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}
`)
	p, notes := awaitAudit(s, func(audit.Pair, string) bool { return true })
	s.Contains(notes, "Service front selects the label role", "HorizontalPodAutoscaler web targets the drained Deployment", "VerticalPodAutoscaler size targets")
	if p.Next == "" {
		t.Fatalf("there is no next step: %+v", p)
	}
}

func TestStatusGivesARuleThatWorksForADeploymentWithAVariableTwice(t *testing.T) {
	s := scene.New(t)
	s.Guard()
	d := scene.Guarded(5, "1", pair.AnnotationDrain+"="+pair.OnSuccess).YAML() + "          env: [{name: MODE, value: a}, {name: MODE, value: a}]\n"
	app := s.NewApp(bed.AppSettings{Source: bed.Native})
	s.Release(app, d, undraining.YAML())
	s.AwaitDrained()
	s.AwaitOutOfSync(app)
	awaitNote(s, "container app has the variable MODE twice")

	next := awaitNext(s, core.Drained)
	rule := next[strings.Index(next, "{") : strings.LastIndex(next, "}")+1]
	s.Must(app.Configure(s.Ctx, bed.AppSettings{Source: bed.Native, IgnoreDifferences: "[" + rule + "]"}))
	s.Must(app.AwaitGreen(s.Ctx))
	awaitAudit(s, func(p audit.Pair, notes string) bool { return p.Next == "" && !strings.Contains(notes, "twice") })
}

func TestStatusAndTheDeploymentItselfShowABlockedDrain(t *testing.T) {
	s := scene.New(t)
	s.Guard()
	s.Apply(scene.Guarded(2, "1", pair.AnnotationDrain+"="+pair.OnSuccess).YAML())
	s.AwaitAvailable(2)
	s.Apply(bed.Rollout{Replicas: 1}.YAML())
	s.Contains(s.AwaitCondition(web, pair.ConditionDrainBlocked, core.RolloutTooSmall).Message, "standdown: ")
	s.AwaitEvent(corev1.EventTypeWarning, core.RolloutTooSmall)
	paste(s, awaitNext(s, core.RolloutTooSmall))
	s.AwaitPods(0, 2)

	s.Scale(web, "kubectl", 1)
	paste(s, awaitNext(s, core.ScaledByHand))
	s.AwaitCount(web, 0)
}

func TestStatusOfSeveralContextsIsOneTable(t *testing.T) {
	s := scene.New(t)
	addScriptedPair(s, web, 3, scene.Serving)
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer down.Close()
	config, err := clientcmd.Load([]byte(s.Kubectl("", "config", "view", "--flatten", "--raw")))
	s.Must(err)
	here := config.Contexts[config.CurrentContext]
	here.Namespace = s.NS
	config.Clusters["down"] = &api.Cluster{Server: down.URL}
	config.Contexts, config.CurrentContext = map[string]*api.Context{"eu": here, "us": here, "asia": {Cluster: "down"}}, ""
	path := filepath.Join(t.TempDir(), "config")
	s.Must(clientcmd.WriteToFile(*config, path))
	status := func(args ...string) scene.Result {
		return s.Run("", s.Bed.Standdown, append([]string{"status", ignoreScope, "--kubeconfig=" + path}, args...)...)
	}

	s.Expect(status("--all-contexts"), 2, "CONTEXT", "Unreachable", "Surplus: 6 pods", "--context=us`", "could not read 1 of the contexts")
	s.Expect(status("--contexts=eu,eu", "--fail-on-surplus"), 1, "Surplus: 3 pods")
	s.Expect(status("--contexts=eu,"), 2, "an empty name")
	var a audit.Audit
	s.Must(json.Unmarshal([]byte(status("--contexts=us,typo", "--output=json").Stdout), &a))
	if len(a.Pairs) != 1 || a.Pairs[0].Context != "us" || len(a.Unreachable) != 1 || !strings.Contains(a.Unreachable[0].Error, "typo") {
		t.Fatalf("got %+v", a)
	}
	paste(s, a.Pairs[0].Next)
	s.ExpectCount(web, 0)
}

package e2e

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/pair"
)

// installPolicy applies the shipped admission policy, bound to the scene's namespace alone, and
// waits until it holds the count of "web".
func (s *scene) installPolicy() {
	s.t.Helper()
	policy, err := s.BuildShipped(s.ctx, "policy")
	s.must(err)
	policy = strings.ReplaceAll(policy, "standdown-keep-replicas", s.ns)
	s.apply(strings.Replace(policy, "  policyName:", "  matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: "+s.ns+"}}}\n  policyName:", 1))

	asArgo := rest.CopyConfig(s.Config)
	asArgo.Impersonate = rest.ImpersonationConfig{UserName: "system:serviceaccount:kube-system:argocd-manager", Groups: []string{"system:masters"}}
	argo, err := kubernetes.NewForConfig(asArgo)
	s.must(err)
	s.await(func() error {
		d, err := argo.AppsV1().Deployments(s.ns).Patch(s.ctx, web, types.MergePatchType,
			[]byte(`{"metadata": {"labels": {"standdown/managed": "true"}}, "spec": {"replicas": 77}}`), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && *d.Spec.Replicas == 77 {
			err = fmt.Errorf("the policy is not in force")
		}
		return err
	})
}

func TestWithThePolicyASkippedPreSyncCannotChangeTheCount(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]string{"client-side": nil, "server-side": {serverSide}, "replace": {"Replace=true"}} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			app := s.runningApp(bed.AppSettings{Source: bed.Plugin(), SyncOptions: options})
			s.installPolicy()
			// With its Rollout elsewhere, only the sync could move the count.
			joined := bed.Deployment{Replicas: 5, Annotations: map[string]string{pair.AnnotationRollout: web}}
			s.must(app.Commit(s.ctx, bed.Files(bed.Services(), joined.YAML())))
			status, err := app.SyncWithoutHooks(s.ctx)
			s.must(err)
			if d := s.deployment(web); status.OperationState.Phase != "Succeeded" || len(s.HookRuns(s.ns)) > 0 || d.Annotations[pair.AnnotationDeclaredReplicas] != "5" {
				t.Fatalf("want the stripped Deployment applied with no hook; got %+v, %v", status.OperationState, d.Annotations)
			}
			s.expectCount(web, 5)

			// Anyone else still scales it.
			s.kubectl("", "patch", "deployment", web, `--patch={"spec": {"replicas": 4}}`)
			s.expectCount(web, 4)
		})
	}
}

func TestWithThePolicyMarkHasNoSurplusAndTheWayBackWorks(t *testing.T) {
	s := newScene(t)
	app := s.runningApp(bed.AppSettings{Source: bed.Plugin("mode=mark")})
	s.installPolicy()
	s.takeOver(app, five, progressive)
	s.expectNoDeploymentPod(s.ship(app, "2", five, progressive))
	s.awaitPods(0, 5)

	metered, d := s.Meter(s.ns), bed.Deployment{Replicas: 5, Tag: "2"}
	s.release(app, bed.Services(), d.YAML(), bed.Rollout{Replicas: 5, ScaleDown: pair.Never}.YAML())
	s.awaitPods(5, 5)
	s.removeRollout(app, d, metered)
}

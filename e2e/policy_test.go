package e2e

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"testing"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/pair"
)

// installPolicy applies the shipped admission policy, bound to the scene's namespace alone, and
// waits until it holds the count of "web".
func (s *scene) installPolicy() {
	s.t.Helper()
	folder := "policy"
	if tools.Chosen.PolicyVersion == "v1" {
		folder = "policy-v1"
	}
	policy, err := s.BuildShipped(s.ctx, folder)
	s.must(err)
	policy = strings.ReplaceAll(policy, "standdown-keep-replicas", s.ns)
	s.apply(strings.Replace(policy, "  policyName:", "  matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: "+s.ns+"}}}\n  policyName:", 1))

	s.await(func() error {
		if s.countAfter(requester{account: "argocd-manager"}, managedLabel) == askedCount {
			return errors.New("the policy is not in force")
		}
		return nil
	})
}

// requester is how a request reaches the API server.
type requester struct {
	account, userAgent, fieldManager string
	throughScale                     bool
}

const askedCount = 77

var managedLabel = map[string]string{pair.LabelManaged: "true"}

// countAfter returns the count that "web" would have if w gave it these labels and askedCount.
func (s *scene) countAfter(w requester, labels map[string]string) int32 {
	s.t.Helper()
	config := rest.CopyConfig(s.Config)
	config.UserAgent = cmp.Or(w.userAgent, config.UserAgent)
	config.Impersonate = rest.ImpersonationConfig{UserName: "system:serviceaccount:gitops:" + w.account, Groups: []string{"system:masters"}}
	as, err := kubernetes.NewForConfig(config)
	s.must(err)
	deployments, options := as.AppsV1().Deployments(s.ns), metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: w.fieldManager}
	if w.throughScale {
		scale := &autoscalingv1.Scale{ObjectMeta: metav1.ObjectMeta{Name: web}, Spec: autoscalingv1.ScaleSpec{Replicas: askedCount}}
		scale, err = deployments.UpdateScale(s.ctx, web, scale, options)
		s.must(err)
		return scale.Spec.Replicas
	}
	d := s.deployment(web)
	d.ResourceVersion, d.Labels, d.Spec.Replicas = "", labels, new(int32(askedCount))
	d, err = deployments.Update(s.ctx, d, options)
	s.must(err)
	return *d.Spec.Replicas
}

func TestThePolicyHoldsTheCountAgainstSyncsAndNobodyElse(t *testing.T) {
	s := newScene(t)
	s.apply(bed.Deployment{Replicas: 2, Labels: managedLabel}.YAML())
	s.installPolicy()
	const syncs, operators = "argocd-application-controller", "openshift-gitops-argocd-application-controller"
	expect := func(want int32, who string, w requester, labels map[string]string) {
		t.Helper()
		if got := s.countAfter(w, labels); got != want {
			t.Errorf("%s: the count is %d, want %d", who, got, want)
		}
	}
	expect(2, "an apply under impersonation", requester{account: "shop", fieldManager: "argocd-controller"}, managedLabel)
	expect(2, "a replace under impersonation", requester{account: "shop", userAgent: syncs + "/v3"}, managedLabel)
	expect(askedCount, "the sync that drops the label", requester{account: syncs, fieldManager: "argocd-controller"}, nil)
	expect(askedCount, "Argo Rollouts", requester{account: "argo-rollouts", userAgent: pair.RolloutsFieldManager}, managedLabel)
	expect(askedCount, "a person", requester{account: "ada", fieldManager: "kubectl-edit"}, managedLabel)
	expect(askedCount, "a person in Argo CD's UI", requester{account: "argocd-manager", userAgent: "argocd-server/v3"}, managedLabel)
	expect(askedCount, "a write to the scale", requester{account: syncs, fieldManager: "argocd-controller", throughScale: true}, managedLabel)

	s.must(s.Client.Patch(s.ctx, s.deployment(web), mergePatch(`{"metadata": {"managedFields": [{}]}}`)))
	expect(2, "the operator's replace, with no managedFields", requester{account: operators}, managedLabel)
	expect(askedCount, "a person, with no managedFields", requester{account: "ada"}, managedLabel)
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

func TestWithThePolicyAndTheGuardGitCanStillMoveThePodsBack(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{pair.ModeStrip, pair.ModeMark} {
		t.Run(mode, func(t *testing.T) {
			s := newScene(t)
			app := s.runningApp(bed.AppSettings{Source: bed.Plugin("mode="+mode, "hooks=never")})
			s.installPolicy()
			g, err := s.StartGuard(s.ctx, s.ns)
			s.must(err)
			t.Cleanup(func() { s.must(g.Remove(context.WithoutCancel(s.ctx))) })
			s.takeOver(app, five, progressive)
			s.expectNoDeploymentPod(s.ship(app, "2", five, progressive))

			s.release(app, bed.Services(), bed.Deployment{Replicas: 6, Tag: "2"}.YAML(), bed.Rollout{Replicas: 0, ScaleDown: pair.Progressively}.YAML())
			s.awaitPods(6, 0)
		})
	}
}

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
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/pair"
)

// installPolicy applies the shipped admission policy, bound to the scene's namespace alone, and
// waits until it protects the count of "web".
func installPolicy(s *scene.Scene) {
	s.T.Helper()
	folder := "policy"
	if tools.Chosen.PolicyVersion == "v1" {
		folder = "policy-v1"
	}
	policy, err := s.BuildShipped(s.Ctx, folder)
	s.Must(err)
	policy = strings.ReplaceAll(policy, "standdown-keep-replicas", s.NS)
	s.Apply(strings.Replace(policy, "  policyName:", "  matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: "+s.NS+"}}}\n  policyName:", 1))

	s.Await(func() error {
		if countAfter(s, requester{account: "argocd-manager"}, managedLabel) == askedCount {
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
func countAfter(s *scene.Scene, w requester, labels map[string]string) int32 {
	s.T.Helper()
	config := rest.CopyConfig(s.Config)
	config.UserAgent = cmp.Or(w.userAgent, config.UserAgent)
	config.Impersonate = rest.ImpersonationConfig{UserName: "system:serviceaccount:gitops:" + w.account, Groups: []string{"system:masters"}}
	as, err := kubernetes.NewForConfig(config)
	s.Must(err)
	deployments, options := as.AppsV1().Deployments(s.NS), metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: w.fieldManager}
	if w.throughScale {
		scale := &autoscalingv1.Scale{ObjectMeta: metav1.ObjectMeta{Name: web}, Spec: autoscalingv1.ScaleSpec{Replicas: askedCount}}
		scale, err = deployments.UpdateScale(s.Ctx, web, scale, options)
		s.Must(err)
		return scale.Spec.Replicas
	}
	d := s.Deployment(web)
	d.ResourceVersion, d.Labels, d.Spec.Replicas = "", labels, new(int32(askedCount))
	d, err = deployments.Update(s.Ctx, d, options)
	s.Must(err)
	return *d.Spec.Replicas
}

func TestPolicyProtectsTheCountAgainstSyncsAndNobodyElse(t *testing.T) {
	s := scene.New(t)
	s.Apply(bed.Deployment{Replicas: 2, Labels: managedLabel}.YAML())
	installPolicy(s)
	const syncs, operators = "argocd-application-controller", "openshift-gitops-argocd-application-controller"
	expect := func(want int32, who string, w requester, labels map[string]string) {
		t.Helper()
		if got := countAfter(s, w, labels); got != want {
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

	s.Must(s.Client.Patch(s.Ctx, s.Deployment(web), scene.MergePatch(`{"metadata": {"managedFields": [{}]}}`)))
	expect(2, "the operator's replace, with no managedFields", requester{account: operators}, managedLabel)
	expect(askedCount, "a person, with no managedFields", requester{account: "ada"}, managedLabel)
}

func TestPolicyKeepsASkippedPreSyncFromChangingTheCount(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]string{"client-side": nil, "server-side": {serverSide}, "replace": {"Replace=true"}} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			app := s.RunningApp(bed.AppSettings{Source: bed.Plugin(), SyncOptions: options})
			installPolicy(s)
			// With its Rollout elsewhere, only the sync could move the count.
			joined := bed.Deployment{Replicas: 5, Annotations: map[string]string{pair.AnnotationRollout: web}}
			s.Must(app.Commit(s.Ctx, bed.Files(bed.Services(), joined.YAML())))
			status, err := app.SyncWithoutHooks(s.Ctx)
			s.Must(err)
			if d := s.Deployment(web); status.OperationState.Phase != "Succeeded" || len(s.HookRuns(s.NS)) > 0 || d.Annotations[pair.AnnotationDeclaredReplicas] != "5" {
				t.Fatalf("want the stripped Deployment applied with no hook; got %+v, %v", status.OperationState, d.Annotations)
			}
			s.ExpectCount(web, 5)

			// Anyone else still scales it.
			s.Kubectl("", "patch", "deployment", web, `--patch={"spec": {"replicas": 4}}`)
			s.ExpectCount(web, 4)
		})
	}
}

func TestPolicyGivesMarkNoSurplusAndTheWayBackWorks(t *testing.T) {
	s := scene.New(t)
	app := s.RunningApp(bed.AppSettings{Source: bed.Plugin("mode=mark")})
	installPolicy(s)
	s.TakeOver(app, five, progressive)
	s.ExpectNoDeploymentPod(s.Ship(app, "2", five, progressive))
	s.AwaitPods(0, 5)

	metered, d := s.Meter(s.NS), bed.Deployment{Replicas: 5, Tag: "2"}
	s.Release(app, bed.Services(), d.YAML(), bed.Rollout{Replicas: 5, ScaleDown: pair.Never}.YAML())
	s.AwaitPods(5, 5)
	removeRollout(s, app, d, metered)
}

func TestPolicyWithTheGuardStillLetsGitMoveThePodsBack(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{pair.ModeStrip, pair.ModeMark} {
		t.Run(mode, func(t *testing.T) {
			s := scene.New(t)
			app := s.RunningApp(bed.AppSettings{Source: bed.Plugin("mode="+mode, "hooks=never")})
			installPolicy(s)
			g, err := s.StartGuard(s.Ctx, s.NS)
			s.Must(err)
			t.Cleanup(func() { s.Must(g.Remove(context.WithoutCancel(s.Ctx))) })
			s.TakeOver(app, five, progressive)
			s.ExpectNoDeploymentPod(s.Ship(app, "2", five, progressive))

			s.Release(app, bed.Services(), bed.Deployment{Replicas: 6, Tag: "2"}.YAML(), bed.Rollout{Replicas: 0, ScaleDown: pair.Progressively}.YAML())
			s.AwaitPods(6, 0)
		})
	}
}

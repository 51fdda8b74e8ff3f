package e2e

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/diff"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/probe"
	"github.com/standdown/standdown/internal/pair"
)

func awaitProtection(s *scene.Scene, config *rest.Config, labels map[string]string, guard, controller probe.State) {
	s.T.Helper()
	d := &metav1.ObjectMeta{Namespace: s.NS, Labels: labels}
	s.Await(func() error {
		survey, err := probe.Look(s.Ctx, config, s.NS)
		if err == nil && (survey.Guard(d).State != guard || survey.Controller(d).State != controller) {
			err = fmt.Errorf("want the guard %v and the controller %v, got %+v and %+v", guard, controller, survey.Guard(d), survey.Controller(d))
		}
		return err
	})
}

func asAccount(s *scene.Scene, namespace, name string) *rest.Config {
	config := rest.CopyConfig(s.Config)
	config.Impersonate.UserName = "system:serviceaccount:" + namespace + ":" + name
	return config
}

func TestGuardThatIsNotReachedIsNoticedByTheProbe(t *testing.T) {
	s := scene.New(t)
	shop := map[string]string{"team": "shop"}
	awaitProtection(s, s.Config, shop, probe.Absent, probe.Absent)
	g := s.StartOwnGuard("--selector=team=shop")
	awaitProtection(s, s.Config, shop, probe.Active, probe.Active)
	awaitProtection(s, s.Config, nil, probe.Absent, probe.Absent)
	awaitProtection(s, asAccount(s, s.NS, "default"), shop, probe.Unknown, probe.Unknown)
	inForce := func(deployments, replicaSets int) {
		t.Helper()
		s.AwaitMetrics(g.Controller, fmt.Sprintf(`standdown_guard_in_force{webhook="deployments"} %d`, deployments),
			fmt.Sprintf(`standdown_guard_in_force{webhook="replicasets"} %d`, replicaSets))
	}
	inForce(1, 1)

	s.Kubectl("", "delete", "validatingwebhookconfiguration", g.Name)
	awaitProtection(s, s.Config, shop, probe.Inactive, probe.Active)
	inForce(1, 0)
	// Deleting the Service would not do, since the API server keeps a connection that it has.
	const nowhere = `{"op": "replace", "path": "/webhooks/%d/clientConfig/service/name", "value": "nowhere"}`
	s.Kubectl("", "patch", "mutatingwebhookconfiguration", g.Name, "--type=json", fmt.Sprintf("--patch=["+nowhere+","+nowhere+"]", 0, 1))
	inForce(0, 0)
	s.AwaitLog(g.Controller, "the guard is not in force")

	s.ExpectSame("the exit code", g.Signal(syscall.SIGTERM), 0)
	awaitProtection(s, s.Config, shop, probe.Inactive, probe.Inactive)
	leases, err := s.Clientset.CoordinationV1().Leases(g.Home).List(s.Ctx, metav1.ListOptions{})
	s.Must(err)
	s.ExpectSame("the number of leases, none of them the probe's", len(leases.Items), 1)
}

// calls returns how often the API server has called a path of the guard.
func calls(s *scene.Scene, g *bed.Guard, path string) int {
	s.T.Helper()
	served, err := g.Metrics(s.Ctx)
	s.Must(err)
	match := regexp.MustCompile(`controller_runtime_webhook_requests_total\{code="200",webhook="` + path + `"\} (\d+)`).FindStringSubmatch(served)
	if match == nil {
		s.T.Fatalf("the guard does not serve %s", path)
	}
	n, err := strconv.Atoi(match[1])
	s.Must(err)
	return n
}

func TestGuardIsCalledOnlyForAWriteThatItMayHoldBack(t *testing.T) {
	s := scene.New(t)
	g := s.StartOwnGuard()
	patch := func(spec string, options ...client.PatchOption) func() {
		return func() {
			s.Must(s.Client.Patch(s.Ctx, s.Deployment(web), scene.MergePatch(`{"spec": %s}`, spec), options...))
		}
	}
	asArgoRollouts := client.FieldOwner(pair.RolloutsFieldManager)
	label := func(value string) func() {
		return func() {
			s.Must(s.Client.Patch(s.Ctx, s.Deployment(web), scene.MergePatch(`{"metadata": {"labels": {%q: %s}}}`, pair.LabelManaged, value)))
		}
	}
	for _, c := range []struct {
		what   string
		write  func()
		called bool
	}{
		{"a creation at 0", func() { s.Apply(bed.Deployment{Replicas: 0, Tag: bed.BrokenTag}.YAML()) }, false},
		{"a creation with pods", func() { s.Apply(bed.Deployment{Name: "other", Replicas: 1}.YAML()) }, true},
		{"a new count in no pair", patch(`{"replicas": 1}`), false},
		{"a raise by Argo Rollouts", patch(`{"replicas": 3}`, asArgoRollouts), false},
		{"a lowering by Argo Rollouts", patch(`{"replicas": 2}`, asArgoRollouts), true},
		{"a lowering by another after that", patch(`{"replicas": 1}`), false},
		{"a new label", label(`"true"`), false},
		{"another field", patch(`{"minReadySeconds": 1}`), false},
		{"/scale", func() { s.Scale(web, "kubectl", 2) }, false},
		{"a new count", patch(`{"replicas": 1}`), true},
		{"the managed label's end", label("null"), true},
	} {
		before := calls(s, g, "/deployments")
		c.write()
		s.ExpectSame("whether "+c.what+" made a call", calls(s, g, "/deployments") > before, c.called)
	}
}

func TestGuardIsCalledOnlyForAReplicaSetThatItMayHandOver(t *testing.T) {
	s := scene.New(t)
	g := s.StartOwnGuard()
	// The owners exist, or are of a kind that is not served, so the garbage collector deletes nothing.
	s.Apply(bed.Deployment{Replicas: 0}.YAML())
	s.Play(scene.Script{})
	uids := map[string]types.UID{"Deployment": s.Deployment(web).UID, "Rollout": s.Rollout(web).UID}
	owner := func(apiVersion, kind string, controller *bool) []metav1.OwnerReference {
		return []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: web, UID: uids[kind], Controller: controller}}
	}
	rollout, other := owner("argoproj.io/v1alpha1", "Rollout", new(true)), owner("apps/v1", "Deployment", nil)
	cases := []struct {
		what     string
		replicas int32
		owners   []metav1.OwnerReference
		called   bool
	}{
		{"nobody's", 1, nil, false},
		{"empty", 0, rollout, false},
		{"a Deployment's", 1, other, false},
		{"a Rollout's of another group", 1, owner("rollouts.kruise.io/v1beta1", "Rollout", new(true)), false},
		{"owned by a Rollout, but not controlled", 1, owner("argoproj.io/v1alpha1", "Rollout", nil), false},
		{"a Rollout's", 1, rollout, true},
		{"a Rollout's, with another owner", 1, slices.Concat(other, rollout), true},
	}
	for i, c := range cases {
		createReplicaSet(s, "set-"+strconv.Itoa(i), c.replicas, c.owners)
	}
	s.Await(func() error {
		if slices.ContainsFunc(s.ReplicaSets(), func(rs appsv1.ReplicaSet) bool { return rs.Status.AvailableReplicas < *rs.Spec.Replicas }) {
			return errNotYet
		}
		return nil
	})

	sets, dryRun := s.Clientset.AppsV1().ReplicaSets(s.NS), metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}
	s.Must(sets.DeleteCollection(s.Ctx, dryRun, metav1.ListOptions{}))
	s.ExpectSame("the calls for deleting all, as a namespace's end does", calls(s, g, "/replicasets"), 0)
	for i, c := range cases {
		before := calls(s, g, "/replicasets")
		s.Must(sets.Delete(s.Ctx, "set-"+strconv.Itoa(i), dryRun))
		s.ExpectSame("whether deleting one that is "+c.what+" made a call", calls(s, g, "/replicasets") > before, c.called)
	}
}

func createReplicaSet(s *scene.Scene, name string, replicas int32, owners []metav1.OwnerReference) {
	s.T.Helper()
	template := s.Deployment(web).Spec.Template
	template.Labels = map[string]string{"app": name}
	s.Must(s.Client.Create(s.Ctx, &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.NS, Name: name, OwnerReferences: owners},
		Spec:       appsv1.ReplicaSetSpec{Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
	}))
}

// documentedRights returns the cells of one column of the table in docs/security.md, by resource.
func documentedRights(s *scene.Scene, heading string) map[string]string {
	rights, column := map[string]string{}, -1
	for line := range strings.Lines(s.ReadFile("../docs/security.md")) {
		cells := strings.Split(strings.TrimSpace(line), "|")
		switch {
		case strings.HasPrefix(line, "| resource |"):
			column = slices.Index(cells, " "+heading+" ")
		case !strings.HasPrefix(line, "|"):
			column = -1
		case column > 0 && strings.Trim(cells[column], " -") != "":
			for resource := range strings.SplitSeq(cells[1], ",") {
				rights[strings.Trim(resource, " `")] = strings.TrimSpace(cells[column])
			}
		}
	}
	return rights
}

// rightsOf asks the API server what an account may do in a namespace, beyond what every account may.
func rightsOf(s *scene.Scene, account kubernetes.Interface, namespace string) map[string]string {
	review, err := account.AuthorizationV1().SelfSubjectRulesReviews().Create(s.Ctx,
		&authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: namespace}}, metav1.CreateOptions{})
	s.Must(err)
	granted, byName := map[string][]string{}, map[string]bool{}
	for _, rule := range review.Status.ResourceRules {
		for _, resource := range rule.Resources {
			if !strings.HasPrefix(resource, "selfsubject") && resource != "clustertrustbundles" {
				granted[resource] = append(granted[resource], rule.Verbs...)
				byName[resource] = len(rule.ResourceNames) > 0
			}
		}
	}
	// Two rules may name one resource, and the manual lists each verb once, in this order.
	order := []string{"get", "list", "watch", "create", "update", "patch", "delete"}
	rights := map[string]string{}
	for resource, verbs := range granted {
		slices.SortFunc(verbs, func(a, b string) int { return slices.Index(order, a) - slices.Index(order, b) })
		rights[resource] = strings.Join(slices.Compact(verbs), ", ")
		if byName[resource] {
			rights[resource] += ", by name"
		}
	}
	return rights
}

func TestGuardHasTheRightsThatTheManualLists(t *testing.T) {
	s := scene.New(t)
	g := s.InstallOwnGuard()
	account, err := kubernetes.NewForConfig(asAccount(s, g.Home, g.Home))
	s.Must(err)
	s.Await(func() error {
		rights, elsewhere := rightsOf(s, account, g.Home), rightsOf(s, account, s.NS)
		for resource := range rights {
			if rights[resource] != elsewhere[resource] {
				rights[resource] += ", in its own namespace"
			}
		}
		if documented := documentedRights(s, "guard"); !maps.Equal(rights, documented) {
			return fmt.Errorf("the guard's rights differ from the manual's:\n%s", diff.Diff(documented, rights))
		}
		return nil
	})
	_, err = account.CoreV1().Secrets(g.Home).Apply(s.Ctx, applycorev1.Secret("another", g.Home), metav1.ApplyOptions{FieldManager: "test"})
	s.ExpectSame("whether a Secret of another name is forbidden", apierrors.IsForbidden(err), true)
}

func TestGuardFlagsAreChecked(t *testing.T) {
	s := scene.NewWithoutNamespace(t)
	for flags, message := range map[string]string{
		"--guard-give-up-after=1m":           "has no effect without --guard",
		"--guard --guard-give-up-after=0":    "must be above 0",
		"--guard --guard-bind-address=10250": "needs a port from 1 to 65535",
		"--guard --guard-bind-address=:0":    "needs a port from 1 to 65535",
		"--guard --guard-name=My/Guard":      `the guard's name "My/Guard"`,
		"--guard --guard-certificate=none":   "use one of self, external",
	} {
		s.Expect(s.Standdown(strings.Fields("controller --metrics-bind-address=0 --health-probe-bind-address=0 "+flags)...), 1, message)
	}
}

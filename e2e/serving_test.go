package e2e

import (
	"context"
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

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/internal/cluster/probe"
	"github.com/standdown/standdown/internal/pair"
)

// installOwnGuard installs a guard for the scene's namespace alone, and starts no replica.
func (s *scene) installOwnGuard(args ...string) *bed.Guard {
	s.t.Helper()
	g, err := s.InstallGuard(s.ctx, s.ns, args...)
	s.must(err)
	s.t.Cleanup(func() {
		if s.t.Failed() && g.Controller != nil {
			s.t.Log(g.Log())
		}
		s.must(g.Remove(context.WithoutCancel(s.ctx)))
	})
	return g
}

// startOwnGuard runs a guard for the scene's namespace alone, and waits until it is in force.
func (s *scene) startOwnGuard(args ...string) *bed.Guard {
	s.t.Helper()
	g := s.installOwnGuard(args...)
	s.must(g.Run(s.ctx))
	return g
}

func (s *scene) awaitProtection(config *rest.Config, labels map[string]string, guard, controller probe.State) {
	s.t.Helper()
	d := &metav1.ObjectMeta{Namespace: s.ns, Labels: labels}
	s.await(func() error {
		survey, err := probe.Look(s.ctx, config, s.ns)
		if err == nil && (survey.Guard(d).State != guard || survey.Controller(d).State != controller) {
			err = fmt.Errorf("want the guard %v and the controller %v, got %+v and %+v", guard, controller, survey.Guard(d), survey.Controller(d))
		}
		return err
	})
}

func (s *scene) asAccount(namespace, name string) *rest.Config {
	config := rest.CopyConfig(s.Config)
	config.Impersonate.UserName = "system:serviceaccount:" + namespace + ":" + name
	return config
}

func TestTheProbeNoticesAGuardThatIsNotReached(t *testing.T) {
	s := newScene(t)
	shop := map[string]string{"team": "shop"}
	s.awaitProtection(s.Config, shop, probe.Absent, probe.Absent)
	g := s.startOwnGuard("--selector=team=shop")
	s.awaitProtection(s.Config, shop, probe.Active, probe.Active)
	s.awaitProtection(s.Config, nil, probe.Absent, probe.Absent)
	s.awaitProtection(s.asAccount(s.ns, "default"), shop, probe.Unknown, probe.Unknown)
	inForce := func(deployments, replicaSets int) {
		t.Helper()
		s.awaitMetrics(g.Controller, fmt.Sprintf(`standdown_guard_in_force{webhook="deployments"} %d`, deployments),
			fmt.Sprintf(`standdown_guard_in_force{webhook="replicasets"} %d`, replicaSets))
	}
	inForce(1, 1)

	s.kubectl("", "delete", "validatingwebhookconfiguration", g.Name)
	s.awaitProtection(s.Config, shop, probe.Inactive, probe.Active)
	inForce(1, 0)
	// Deleting the Service would not do, since the API server keeps a connection that it has.
	const nowhere = `{"op": "replace", "path": "/webhooks/%d/clientConfig/service/name", "value": "nowhere"}`
	s.kubectl("", "patch", "mutatingwebhookconfiguration", g.Name, "--type=json", fmt.Sprintf("--patch=["+nowhere+","+nowhere+"]", 0, 1))
	inForce(0, 0)
	s.awaitLog(g.Controller, "the guard is not in force")

	s.expectSame("the exit code", g.Signal(syscall.SIGTERM), 0)
	s.awaitProtection(s.Config, shop, probe.Inactive, probe.Inactive)
	leases, err := s.Clientset.CoordinationV1().Leases(g.Home).List(s.ctx, metav1.ListOptions{})
	s.must(err)
	s.expectSame("the number of leases, none of them the probe's", len(leases.Items), 1)
}

// calls returns how often the API server has called a path of the guard.
func (s *scene) calls(g *bed.Guard, path string) int {
	s.t.Helper()
	served, err := g.Metrics(s.ctx)
	s.must(err)
	match := regexp.MustCompile(`controller_runtime_webhook_requests_total\{code="200",webhook="` + path + `"\} (\d+)`).FindStringSubmatch(served)
	if match == nil {
		s.t.Fatalf("the guard does not serve %s", path)
	}
	n, err := strconv.Atoi(match[1])
	s.must(err)
	return n
}

func TestTheGuardIsCalledOnlyForWhatItMayHold(t *testing.T) {
	s := newScene(t)
	g := s.startOwnGuard()
	s.apply(bed.Deployment{Replicas: 0}.YAML(), bed.Deployment{Replicas: 0, Tag: "2"}.YAML())
	s.kubectl("", "label", "deployment", web, pair.LabelManaged+"=true")
	s.scale(web, "kubectl", 1)
	s.expectSame("the calls for a creation, a new image, a new label and /scale", s.calls(g, "/deployments"), 0)
	for what, write := range map[string]func(){
		"a new count":             func() { s.kubectl("", "patch", "deployment", web, `--patch={"spec": {"replicas": 0}}`) },
		"the managed label's end": func() { s.kubectl("", "label", "deployment", web, pair.LabelManaged+"-") },
	} {
		before := s.calls(g, "/deployments")
		write()
		s.expectSame("whether "+what+" made a call", s.calls(g, "/deployments") > before, true)
	}

	// The owners exist, or are of a kind that is not served, so the garbage collector deletes nothing.
	s.play(script{})
	uids := map[string]types.UID{"Deployment": s.deployment(web).UID, "Rollout": s.rollout(web).UID}
	owner := func(apiVersion, kind string, controller *bool) []metav1.OwnerReference {
		return []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: web, UID: uids[kind], Controller: controller}}
	}
	rollout, other := owner("argoproj.io/v1alpha1", "Rollout", new(true)), owner("apps/v1", "Deployment", nil)
	for i, c := range []struct {
		what     string
		replicas int32
		owners   []metav1.OwnerReference
		calls    int
	}{
		{"nobody's", 1, nil, 0},
		{"empty", 0, rollout, 0},
		{"a Deployment's", 1, other, 0},
		{"a Rollout's of another group", 1, owner("rollouts.kruise.io/v1beta1", "Rollout", new(true)), 0},
		{"owned by a Rollout, but not controlled", 1, owner("argoproj.io/v1alpha1", "Rollout", nil), 0},
		{"a Rollout's", 1, rollout, 1},
		{"a Rollout's, with another owner", 1, slices.Concat(other, rollout), 1},
	} {
		if calls := s.callsToDelete(g, "set-"+strconv.Itoa(i), c.replicas, c.owners); min(calls, 1) != c.calls {
			t.Errorf("deleting a ReplicaSet that is %s made %d calls, want %d", c.what, calls, c.calls)
		}
	}
}

// callsToDelete counts the calls that deleting a ReplicaSet makes.
func (s *scene) callsToDelete(g *bed.Guard, name string, replicas int32, owners []metav1.OwnerReference) int {
	s.t.Helper()
	template, sets := s.deployment(web).Spec.Template, s.Clientset.AppsV1().ReplicaSets(s.ns)
	template.Labels = map[string]string{"app": name}
	_, err := sets.Create(s.ctx, &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: owners},
		Spec:       appsv1.ReplicaSetSpec{Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
	}, metav1.CreateOptions{})
	s.must(err)
	before := s.calls(g, "/replicasets")
	s.must(sets.Delete(s.ctx, name, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}))
	return s.calls(g, "/replicasets") - before
}

// documentedRights returns the cells of one column of the table in docs/security.md, by resource.
func (s *scene) documentedRights(heading string) map[string]string {
	rights, column := map[string]string{}, -1
	for line := range strings.Lines(s.readFile("../docs/security.md")) {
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
func (s *scene) rightsOf(account kubernetes.Interface, namespace string) map[string]string {
	review, err := account.AuthorizationV1().SelfSubjectRulesReviews().Create(s.ctx,
		&authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: namespace}}, metav1.CreateOptions{})
	s.must(err)
	rights := map[string]string{}
	for _, rule := range review.Status.ResourceRules {
		for _, resource := range rule.Resources {
			if strings.HasPrefix(resource, "selfsubject") || resource == "clustertrustbundles" {
				continue
			}
			rights[resource] += strings.Join(rule.Verbs, ", ")
			if len(rule.ResourceNames) > 0 {
				rights[resource] += ", by name"
			}
		}
	}
	return rights
}

func TestTheGuardHasTheRightsThatTheManualLists(t *testing.T) {
	s := newScene(t)
	g := s.installOwnGuard()
	account, err := kubernetes.NewForConfig(s.asAccount(g.Home, g.Home))
	s.must(err)
	s.await(func() error {
		rights, elsewhere := s.rightsOf(account, g.Home), s.rightsOf(account, s.ns)
		for resource := range rights {
			if rights[resource] != elsewhere[resource] {
				rights[resource] += ", in its own namespace"
			}
		}
		if documented := s.documentedRights("guard"); !maps.Equal(rights, documented) {
			return fmt.Errorf("the guard's rights differ from the manual's:\n%s", diff.Diff(documented, rights))
		}
		return nil
	})
	_, err = account.CoreV1().Secrets(g.Home).Apply(s.ctx, applycorev1.Secret("another", g.Home), metav1.ApplyOptions{FieldManager: "test"})
	s.expectSame("whether a Secret of another name is forbidden", apierrors.IsForbidden(err), true)
}

func TestTheGuardsFlagsAreChecked(t *testing.T) {
	s := newSceneWithoutNamespace(t)
	for flags, message := range map[string]string{
		"--guard-give-up-after=1m":           "has no effect without --guard",
		"--guard --guard-give-up-after=0":    "must be above 0",
		"--guard --guard-bind-address=10250": "needs a port from 1 to 65535",
		"--guard --guard-bind-address=:0":    "needs a port from 1 to 65535",
		"--guard --guard-name=My/Guard":      `the guard's name "My/Guard"`,
		"--guard --guard-certificate=none":   "use one of self, external",
	} {
		s.expect(s.standdown(strings.Fields("controller --metrics-bind-address=0 --health-probe-bind-address=0 "+flags)...), 1, message)
	}
}

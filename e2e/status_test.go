package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/cluster/audit"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

const readOnly = `[{apiGroups: ["*"], resources: ["*"], verbs: [list]}]`

func (s *scene) addScriptedPair(name string, replicas int, r script) {
	s.t.Helper()
	s.apply(bed.Deployment{Name: name, Replicas: replicas, Tag: bed.BrokenTag}.YAML())
	r.name = name
	s.play(r)
}

func TestStatusShowsEachPairAndItsSurplus(t *testing.T) {
	s := newScene(t)
	as := s.account(readOnly)
	s.expect(s.standdown("status", "--fail-on-surplus", as), 0, "No pairs found in namespace "+s.ns)

	s.apply(bed.Deployment{Name: "lone", Replicas: 0}.YAML())
	s.addScriptedPair("drained", 0, serving)
	s.expect(s.standdown("status", "--fail-on-surplus", as), 0, "Surplus: none.")
	few := len(s.requests(func(bed.Request) bool { return true })) / 2

	s.addScriptedPair("doubled", 3, serving)
	s.addScriptedPair("unmanaged", 1, script{replicas: 2, available: 2})
	r := s.standdown("status", "--fail-on-surplus", as)
	s.expect(r, 1, "Surplus: 4 pods, requesting 1 CPU and 256Mi of memory.")
	var rows []string
	for _, line := range strings.Split(r.stdout, "\n")[:4] {
		cells := strings.Fields(line)
		rows = append(rows, strings.Join(append(cells[:6:6], cells[7:10]...), " "))
	}
	if want := []string{
		"NAME DEPLOYMENT ROLLOUT SURPLUS OWNER STATE MANAGED-BY PROTECTED-BY NEXT",
		"doubled 0/3 5/5 3 bed Doubled - unknown run",
		"drained 0/0 5/5 0 bed Drained - unknown -",
		"unmanaged 0/1 2/2 1 bed Unmanaged - nothing run",
	}; !reflect.DeepEqual(rows, want) {
		t.Fatalf("want rows %q in:\n%s", want, r.stdout)
	}
	if all := s.requests(func(bed.Request) bool { return true }); len(all) != 3*few {
		t.Fatalf("each earlier call made %d requests; in all: %v", few, all)
	}

	s.expect(s.standdown("status", "-o", "wide"), 0, "750m", "192Mi", "rollouts-then-standdown")
	var report audit.Audit
	s.must(json.Unmarshal([]byte(s.standdown("status", "-o", "json").stdout), &report))
	if want := (audit.Surplus{Pods: 4, MilliCPU: 1000, MemoryBytes: 256 << 20}); report.Surplus != want || report.Pairs[0].State != core.Doubled || report.Pairs[0].Since.IsZero() {
		t.Fatalf("got %+v", report)
	}
	s.expect(s.run("", s.Standdown, "status", "-A"), 0, "NAMESPACE", s.ns)
}

func TestStatusReportsAForbiddenList(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		groups string
		code   int
	}{"Deployments": {"argoproj.io", 2}, "Rollouts": {"apps", 2}, "HorizontalPodAutoscalers": {"apps, argoproj.io", 0}} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			as := s.account(`[{apiGroups: [` + c.groups + `], resources: ["*"], verbs: [list]}]`)
			s.addScriptedPair(web, 1, serving)
			s.await(func() error {
				if r := s.standdown("status", as); r.code != c.code || !strings.Contains(r.stderr, "list "+name) || strings.Contains(r.String(), "No pairs") {
					return fmt.Errorf("got %s", r)
				}
				return nil
			})
		})
	}
}

func TestStatusWatchPrintsChanges(t *testing.T) {
	s := newScene(t)
	s.addScriptedPair(web, 3, serving)
	watch, err := s.Spawn("watch-"+s.ns, s.Standdown, nil, "status", "--watch", "--namespace="+s.ns)
	s.must(err)
	defer watch.Kill()
	awaitLine := func(text string) {
		s.await(func() error {
			if !strings.Contains(watch.Log(), text) {
				return fmt.Errorf("want %q in:\n%s", text, watch.Log())
			}
			return nil
		})
	}
	awaitLine("Doubled")
	s.expect(s.standdown("drain", web), 0)
	awaitLine("Drained")
	s.must(s.Client.Delete(s.ctx, s.rolloutObject(web)))
	awaitLine("Orphaned")
	if code := watch.Signal(os.Interrupt); code != 0 {
		t.Fatalf("an interrupt ended the watch with exit %d", code)
	}
}

func TestItWorksAsAKubectlPlugin(t *testing.T) {
	s := newScene(t)
	s.addScriptedPair(web, 3, script{replicas: 2, available: 2, scaleDown: pair.Never})
	dir := t.TempDir()
	s.must(os.Symlink(s.Standdown, filepath.Join(dir, "kubectl-standdown")))
	kubectl, err := tools.Kubectl.Path()
	s.must(err)
	for text, args := range map[string][]string{"Unmanaged": {"status", "-n", s.ns}, "kubectl standdown status [flags]": {"status", "--help"}, "web": {"__complete", "drain", "-n", s.ns, ""}} {
		cmd := s.Command(s.ctx, kubectl, append([]string{"standdown"}, args...)...)
		cmd.Env = append(cmd.Env, "PATH="+dir)
		output, err := cmd.CombinedOutput()
		s.must(err)
		s.contains(string(output), text)
	}
}

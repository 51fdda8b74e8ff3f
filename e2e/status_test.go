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
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/cluster/audit"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

const readOnly = `[{apiGroups: ["*"], resources: ["*"], verbs: [list]}]`

func addScriptedPair(s *scene.Scene, name string, replicas int, r scene.Script) {
	s.T.Helper()
	s.Apply(bed.Deployment{Name: name, Replicas: replicas, Tag: bed.BrokenTag}.YAML())
	r.Name = name
	s.Play(r)
}

func TestStatusShowsEachPairAndItsSurplus(t *testing.T) {
	s := scene.New(t)
	as := s.Account(readOnly)
	s.Expect(s.Standdown("status", "--fail-on-surplus", as), 0, "No pairs found in namespace "+s.NS)

	s.Apply(bed.Deployment{Name: "lone", Replicas: 0}.YAML())
	addScriptedPair(s, "drained", 0, scene.Serving)
	s.Expect(s.Standdown("status", "--fail-on-surplus", as), 0, "Surplus: none.")
	few := len(s.Requests(func(bed.Request) bool { return true })) / 2

	addScriptedPair(s, "doubled", 3, scene.Serving)
	addScriptedPair(s, "unmanaged", 1, scene.Script{Replicas: 2, Available: 2})
	r := s.Standdown("status", "--fail-on-surplus", as)
	s.Expect(r, 1, "Surplus: 4 pods, requesting 1 CPU and 256Mi of memory.")
	var rows []string
	for _, line := range strings.Split(r.Stdout, "\n")[:4] {
		cells := strings.Fields(line)
		rows = append(rows, strings.Join(append(cells[:6:6], cells[7:10]...), " "))
	}
	if want := []string{
		"NAME DEPLOYMENT ROLLOUT SURPLUS OWNER STATE MANAGED-BY PROTECTED-BY NEXT",
		"doubled 0/3 5/5 3 bed Doubled - unknown run",
		"drained 0/0 5/5 0 bed Drained - unknown -",
		"unmanaged 0/1 2/2 1 bed Unmanaged - nothing run",
	}; !reflect.DeepEqual(rows, want) {
		t.Fatalf("want rows %q in:\n%s", want, r.Stdout)
	}
	if all := s.Requests(func(bed.Request) bool { return true }); len(all) != 3*few {
		t.Fatalf("each earlier call made %d requests; in all: %v", few, all)
	}

	s.Expect(s.Standdown("status", ignoreScope, "-o", "wide"), 0, "750m", "192Mi", "rollouts-then-standdown")
	var report audit.Audit
	s.Must(json.Unmarshal([]byte(s.Standdown("status", ignoreScope, "-o", "json").Stdout), &report))
	if want := (audit.Surplus{Pods: 4, MilliCPU: 1000, MemoryBytes: 256 << 20}); report.Surplus != want || report.Pairs[0].State != core.Doubled || report.Pairs[0].Since.IsZero() {
		t.Fatalf("got %+v", report)
	}
	s.Expect(s.Run("", s.Bed.Standdown, "status", "-A"), 0, "NAMESPACE", s.NS)
}

func TestStatusReportsAForbiddenList(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		groups string
		code   int
	}{"Deployments": {"argoproj.io", 2}, "Rollouts": {"apps", 2}, "HorizontalPodAutoscalers": {"apps, argoproj.io", 0}} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			as := s.Account(`[{apiGroups: [` + c.groups + `], resources: ["*"], verbs: [list]}]`)
			addScriptedPair(s, web, 1, scene.Serving)
			s.Await(func() error {
				if r := s.Standdown("status", as); r.Code != c.code || !strings.Contains(r.Stderr, "list "+name) || strings.Contains(r.String(), "No pairs") {
					return fmt.Errorf("got %s", r)
				}
				return nil
			})
		})
	}
}

func TestStatusWatchPrintsChanges(t *testing.T) {
	s := scene.New(t)
	addScriptedPair(s, web, 3, scene.Serving)
	watch, err := s.Spawn("watch-"+s.NS, s.Bed.Standdown, nil, "status", "--watch", ignoreScope, "--namespace="+s.NS)
	s.Must(err)
	defer watch.Kill()
	awaitLine := func(text string) {
		s.Await(func() error {
			if !strings.Contains(watch.Log(), text) {
				return fmt.Errorf("want %q in:\n%s", text, watch.Log())
			}
			return nil
		})
	}
	awaitLine("Doubled")
	s.Expect(s.Standdown("drain", web), 0)
	awaitLine("Drained")
	s.Must(s.Client.Delete(s.Ctx, s.RolloutObject(web)))
	awaitLine("Orphaned")
	if code := watch.Signal(os.Interrupt); code != 0 {
		t.Fatalf("an interrupt ended the watch with exit %d", code)
	}
}

func TestStatusWorksAsAKubectlPlugin(t *testing.T) {
	s := scene.New(t)
	addScriptedPair(s, web, 3, scene.Script{Replicas: 2, Available: 2, ScaleDown: pair.Never})
	dir := t.TempDir()
	s.Must(os.Symlink(s.Bed.Standdown, filepath.Join(dir, "kubectl-standdown")))
	kubectl, err := tools.Kubectl.Path()
	s.Must(err)
	for text, args := range map[string][]string{"Unmanaged": {"status", ignoreScope, "-n", s.NS}, "kubectl standdown status [flags]": {"status", "--help"}, "web": {"__complete", "drain", "-n", s.NS, ""}} {
		cmd := s.Command(s.Ctx, kubectl, append([]string{"standdown"}, args...)...)
		cmd.Env = append(cmd.Env, "PATH="+dir)
		output, err := cmd.CombinedOutput()
		s.Must(err)
		s.Contains(string(output), text)
	}
}

//go:build node

package e2e

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// reader types what the manual says, at the root of the checkout.
type reader struct{ *scene.Scene }

// blocks returns the shell blocks under a heading of a page.
func (r reader) blocks(page, heading string) (blocks []string) {
	r.T.Helper()
	_, rest, _ := strings.Cut(r.ReadFile("../docs", page), "# "+heading+"\n")
	section, _, _ := strings.Cut(rest, "\n##")
	for _, match := range shellBlock.FindAllStringSubmatch(section, -1) {
		blocks = append(blocks, match[1])
	}
	if len(blocks) == 0 {
		r.T.Fatalf("%s has no command under %q", page, heading)
	}
	return blocks
}

// run stops at the first command that fails. The manual's namespace is the scene's.
func (r reader) run(commands string) scene.Result {
	r.T.Helper()
	helm, err := tools.Helm3.Path()
	r.Must(err)
	kubectl, err := tools.Kubectl.Path()
	r.Must(err)
	commands = strings.ReplaceAll(commands, " shop", " "+r.NS)
	return r.Run("", "bash", "-ec", `cd ..; PATH="$1:$2:$PATH"`+"\n"+commands, "bash", filepath.Dir(helm), filepath.Dir(kubectl))
}

func (r reader) follow(heading string) (output string) {
	r.T.Helper()
	for _, block := range r.blocks("install.md", heading) {
		result := r.run(block)
		r.Expect(result, 0)
		r.T.Logf("%s%s%s", block, result.Stdout, result.Stderr)
		output += result.Stdout + result.Stderr
	}
	return output
}

// onCall runs a command of the page for on call.
func (r reader) onCall(command string) {
	r.T.Helper()
	r.Contains(r.ReadFile("../docs/troubleshooting.md"), "`"+command+"`")
	r.Expect(r.run(strings.ReplaceAll(command, "NAME", web)+" -n shop"), 0)
}

func (r reader) awaitGuard() {
	r.T.Helper()
	r.Expect(r.run("kubectl -n standdown rollout status deployment --timeout=3m"), 0)
	r.AwaitCondition(web, pair.ConditionPaired, "Guarded")
}

// This install covers the whole cluster, so no other story can share its node.
func TestManualInstallsInStagesAndUninstalls(t *testing.T) {
	s := scene.New(t)
	r := reader{s}
	s.RemoveIgnoreRule()
	app := s.DoubledApp(five, progressive)
	traffic := s.StartTraffic()

	r.follow("2. Install the guard, to observe")
	r.awaitGuard()
	s.AwaitCondition(web, pair.ConditionDrained, core.Doubled)
	s.Contains(r.follow("3. Read the report, then protect"), "would free 5 pods")
	r.awaitGuard()
	r.follow("4. Add the ignore rule to Argo CD")
	s.ExpectCount(web, 5)
	r.follow("5. Enforce, team by team")
	s.AwaitDrained()
	s.Must(app.AwaitGreen(s.Ctx))
	r.follow("Pause")

	r.onCall("standdown hold NAME --replicas 10")
	s.AwaitPods(10, 5)
	r.onCall("standdown unhold NAME")
	s.AwaitDrained()

	s.Release(app, bed.Services(), bed.Deployment{Replicas: 5, Tag: "2"}.YAML())
	s.AwaitPods(5, 0)
	r.follow("Uninstall")
	s.AwaitNoCondition(web, pair.ConditionPaired)
	traffic.ExpectNoFailure()
}

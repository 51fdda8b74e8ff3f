package renderers

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/standdown/standdown/internal/sample"
)

func TestInputPastALimitIsRefusedUnderACap(t *testing.T) {
	bomb := sample.Deployment("web") + "a0: &a0 {x: x}\n"
	for i := range 60 {
		bomb += fmt.Sprintf("a%d: &a%[1]d {<<: [%s]}\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	s := newShell(t, sample.Files{
		"aliases.yaml":            bomb,
		"function.yaml":           "kind: ResourceList\nitems:\n" + sample.Item(bomb),
		"base/kustomization.yaml": "resources: [aliases]\n", "base/aliases": bomb,
		"nested.yaml":    "kind: A\na: " + strings.Repeat("[", 5<<20),
		"nested.json":    strings.Repeat(`{"a":`, 1<<20),
		"document.yaml":  "kind: A\na: [" + strings.Repeat("a,", 9<<20) + "]",
		"documents.yaml": strings.Repeat("---\n", 4<<20),
	})
	for command, want := range map[string]string{
		"standdown render aliases.yaml":   "100 times its size",
		"standdown < function.yaml":       "100 times its size",
		"standdown render base":           "100 times its size",
		"standdown render nested.yaml":    "limit of 200 levels",
		"standdown render nested.json":    "limit of 200 levels",
		"standdown render document.yaml":  "limit of 16 MiB",
		"standdown render documents.yaml": "limit of 1000000 documents",
		"/usr/bin/yes | standdown":        "limit of 128 MiB",
	} {
		// The caps are 1 GiB of data and 5 s of processor time.
		s.expectRefusal(want, "/bin/sh", "-c", "ulimit -d 1048576 && ulimit -t 5 && "+command)
	}
}

const (
	endlessTemplate = `{{ range until 9999 }}{{ range until 9999 }}{{ range until 9999 }}{{ end }}{{ end }}{{ end }}`
	greedyTemplate  = `{{ $s := "x" }}{{ range until 31 }}{{ $s = print $s $s }}{{ end }}`
)

func applicationSetOf(goTemplate bool, word, name string) string {
	return fmt.Sprintf("apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: set}\nspec:\n  goTemplate: %t\n"+
		"  generators: [{list: {elements: [{word: %s}, {word: b}]}}]\n  template: {metadata: {name: '%s'}}\n", goTemplate, word, name)
}

func TestTemplatesAndChartsHaveLimits(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ template, setting, want string }{
		{endlessTemplate, "STANDDOWN_TIME_LIMIT=2s", "longer than the limit of 2s"},
		{greedyTemplate, "STANDDOWN_MEMORY_LIMIT=200Mi", "more memory than the limit of 200 MiB"},
	} {
		t.Run(c.setting, func(t *testing.T) {
			s := newCheckout(t, chartOf("chart", "", c.template), sample.Files{
				"set.yaml":               applicationSetOf(true, "a", c.template),
				"web/kustomization.yaml": "helmGlobals: {chartHome: ..}\nhelmCharts: [{name: chart, valuesFile: v.yaml}]", "web/v.yaml": "{}",
			})
			s.expectRefusal(c.want, c.setting, "standdown", "render", "chart")
			s.expectRefusal(c.want, c.setting, "standdown", "render", "web", "--kustomize-enable-helm")
			s.expectExit(2, c.setting+" standdown check set.yaml", "failed: ApplicationSet set", c.want)
		})
	}
}

func TestATemplateThatCrashesOrGrowsFailsOnlyItsSet(t *testing.T) {
	s := newCheckout(t, sample.Files{"app.yaml": applicationOf("web", "{HERE, path: web}"), "web/kustomization.yaml": "resources: [a.yaml]", "web/a.yaml": sample.Service("a")})
	for set, want := range map[string]string{
		applicationSetOf(true, "a", `{{ $d := dict }}{{ set $d "d" $d | print }}`):             "more memory than the limit of 200 MiB",
		applicationSetOf(false, strings.Repeat("a", 1<<19), strings.Repeat("{{word}}", 1<<16)): "more than the limit of 2 MiB",
	} {
		s.write("set.yaml", set, 0o600)
		s.expectExit(2, "STANDDOWN_MEMORY_LIMIT=200Mi standdown check .", "failed: ApplicationSet set", want, "1 rendered")
	}
	s.expectRefusal("give a duration", "STANDDOWN_TIME_LIMIT=5", "standdown", "render", "web")
}

func TestTheFirstInterruptEndsATemplate(t *testing.T) {
	s := newCheckout(t, sample.Files{"set.yaml": applicationSetOf(true, "a", endlessTemplate)})
	temporary := t.TempDir()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), standdown, "check", ".")
	cmd.Dir, cmd.Stderr = s.dir, &stderr
	cmd.Env = slices.Concat(s.env, []string{"TMPDIR=" + temporary, "STANDDOWN_TIME_LIMIT=2m"})
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	// A worker's directory shows that the template has started.
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if entries, _ := os.ReadDir(temporary); len(entries) > 0 {
			break
		}
	}
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	err := cmd.Wait()
	left, _ := os.ReadDir(temporary)
	if err == nil || !strings.Contains(stderr.String(), "interrupt") || len(left) > 0 {
		t.Errorf("got %v and %s, and it left %v", err, &stderr, left)
	}
}

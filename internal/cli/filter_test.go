package cli

import (
	"strings"
	"testing"

	"github.com/standdown/standdown/internal/sample"
)

func TestAFilterThatStripsWithNoHookSaysSoAndPassesStrict(t *testing.T) {
	const name = "stripped-without-claim"
	pair := sample.Pair("web")
	for adapter, input := range map[string]string{"post-renderer": pair, "function": resourceList(t, pair, "")} {
		r := runPiped(t, input, "--strict")
		if count := sample.Field(r.objects(t).Get(t, "Deployment", "web"), "spec", "replicas"); count != "absent" {
			t.Errorf("the %s leaves the count %s", adapter, count)
		}
		if !strings.Contains(r.stderr, "note: Deployment web:") || !strings.Contains(r.stderr, name) {
			t.Errorf("the %s says %q", adapter, r.stderr)
		}
		if adapter == "function" && (!strings.Contains(r.stdout, "severity: info") || !strings.Contains(r.stdout, "finding: "+name)) {
			t.Errorf("the results lack the note:\n%s", r.stdout)
		}
		for _, flag := range []string{"--hook-image=" + sample.Image, "--mode=mark"} {
			if r := runPiped(t, input, flag); r.code != 0 || strings.Contains(r.stdout+r.stderr, name) {
				t.Errorf("the %s with %s: %+v", adapter, flag, r)
			}
		}
	}
}

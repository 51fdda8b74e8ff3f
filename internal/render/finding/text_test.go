package finding

import (
	"strings"
	"testing"
)

func TestTextIsColouredOnlyByUs(t *testing.T) {
	findings := []Finding{{Name: "a", Severity: Warning, File: "a.yaml", Line: 1, Object: Object{Kind: "Rollout", Name: "x\x1b[2J\n::error::"}}}
	if plain := string(Text(findings, false)); strings.Contains(plain, "\x1b") || strings.Count(plain, "\n") != 2 {
		t.Errorf("got %q", plain)
	}
	if coloured := string(Text(findings, true)); !strings.Contains(coloured, "\x1b[1;33mwarning\x1b[0m") {
		t.Errorf("got %q", coloured)
	}
}

func TestAFileNameIsNoCommandToCI(t *testing.T) {
	for _, c := range []struct{ file, want string }{
		{"::error::a.yaml", `"::error::a.yaml":1: `},
		{" ::error::a.yaml", `" ::error::a.yaml":1: `},
		{"a/##[error].yaml", `"a/\x23\x23[error].yaml":1: `},
		{"a::b#.yaml", "a::b#.yaml:1: "},
	} {
		got := string(Text([]Finding{{File: c.file, Line: 1}}, false))
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("got %q, want it to start with %q", got, c.want)
		}
	}
}

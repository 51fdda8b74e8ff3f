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

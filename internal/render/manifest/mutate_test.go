package manifest

import (
	"math/rand/v2"
	"strings"
	"testing"
)

var fragments = []string{
	"\n", "\n", " ", "  ", "\n  ", "\n ", "- ", "-", "\n- ", ":", ": ", ":\n", "a", "a: ", "k: v\n", "#", " #", "# c\n", "\"", "'", "''", "\\", "\\u", "\\x41", "\\ud800",
	"[", "]", "{", "}", ",", "?", "? ", "|", "|-", "|+", "|2", " |\n", ">", "&a ", "*a", "!", "!!str ", "<<", "<<: ", "%", "@", "`", "---", "...", "\n...\n", "~", "null", "0",
	"\t", "\r", "\r\n", "\x00", "\x7f", "\xff", "é", "\u0085", "\u00a0", "\u2028", "\uFEFF", "\uFFFE", "items:\n", "kind: B\n", strings.Repeat("k", 1020),
}

// mutate makes a few of the slips that matter to YAML.
func mutate(random *rand.Rand, text string) string {
	for range 1 + random.IntN(3) {
		at := random.IntN(len(text) + 1)
		if random.IntN(3) == 0 {
			at = strings.LastIndexByte(text[:at], '\n') + 1
		}
		gone, added := 0, fragments[random.IntN(len(fragments))]
		if random.IntN(3) == 0 {
			gone = min(1+random.IntN(4), len(text)-at)
			added = added[:random.IntN(2)*len(added)]
		}
		text = text[:at] + added + text[at+gone:]
	}
	return text
}

// compareMutants makes sure that a fair share of them take the path under test, which compare reports.
func compareMutants(t *testing.T, texts []string, tries int, compare func(*testing.T, string) bool) {
	t.Helper()
	random, taken := rand.New(rand.NewPCG(1, 0)), 0
	for _, text := range texts {
		for range tries {
			if compare(t, mutate(random, text)) {
				taken++
			}
		}
	}
	if taken < tries {
		t.Errorf("only %d texts took the path under test", taken)
	}
}

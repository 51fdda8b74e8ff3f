package cli

import "testing"

func TestTextFromElsewhereStaysOnePlainLine(t *testing.T) {
	for text, want := range map[string]string{
		"a\nb\x1b[2J":                "a b [2J",
		"a ##[error]b":               "a ## [error]b",
		"###vso[task.complete]":      "### vso[task.complete]",
		"## a heading, and a [link]": "## a heading, and a [link]",
	} {
		got := plainLine(text)
		if got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

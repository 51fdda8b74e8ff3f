package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/standdown/standdown/internal/cli"
)

func TestGeneratedFilesAreUpToDate(t *testing.T) {
	t.Chdir("../..")
	for path, generate := range generators {
		present, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if want, err := generate(string(present)); err != nil {
			t.Errorf("%s: %v", path, err)
		} else if want != string(present) {
			t.Errorf("%s is out of date; run `make generate`", path)
		}
	}
}

func TestTheSurfaceCannotShrink(t *testing.T) {
	if _, err := surface("flag standdown drain: --gently bool (false)\n"); err == nil || !strings.Contains(err.Error(), "--gently") {
		t.Errorf("a pinned flag that is gone gave %v", err)
	}
}

func TestEveryCommandHasHelpWithAnExample(t *testing.T) {
	for _, cmd := range commands(cli.NewRoot()) {
		if cmd.Short == "" || cmd.Example == "" {
			t.Errorf("%s lacks a summary or an example", cmd.CommandPath())
		}
	}
}

// commandInManual matches one at the start of a line, after a pipe, or between backticks.
var commandInManual = regexp.MustCompile("(?m)(?:^|^\\$ |\\| |`)standdown ([^`#|>\n]*)")

func TestCommandsInTheManualExistAndTakeTheirFlags(t *testing.T) {
	t.Chdir("../..")
	checked := 0
	for _, page := range pages(t) {
		for _, line := range commandLines(readPage(t, page)) {
			cmd, args, err := cli.NewRoot().Find(strings.Fields(line))
			if err == nil {
				cmd.InitDefaultHelpFlag()
				err = cmd.ParseFlags(args)
			}
			if err != nil {
				t.Errorf("%s: standdown %s: %v", page, line, err)
			}
			checked++
		}
	}
	if checked < 30 {
		t.Errorf("only %d commands were found", checked)
	}
}

var codeInManual = regexp.MustCompile("(?s)```.*?```|`[^`]+`")

// commandLines returns what follows "standdown" in a page's code. A name in capitals stands for any command.
func commandLines(page string) (lines []string) {
	for _, code := range codeInManual.FindAllString(page, -1) {
		for _, match := range commandInManual.FindAllStringSubmatch(code, -1) {
			if !strings.HasPrefix(match[1], "COMMAND") {
				lines = append(lines, match[1])
			}
		}
	}
	return lines
}

func pages(t *testing.T) []string {
	t.Helper()
	found, err := filepath.Glob("*/*.md")
	if err != nil {
		t.Fatal(err)
	}
	return append(found, "README.md")
}

var (
	localLink   = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	headingLine = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	t.Chdir("../..")
	for _, page := range pages(t) {
		for _, link := range localLink.FindAllStringSubmatch(readPage(t, page), -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchors(readPage(t, target)), anchor) {
				t.Errorf("%s: %s has no heading for #%s", page, target, anchor)
			}
		}
	}
}

func readPage(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// anchors names a page's headings as GitHub does.
func anchors(page string) (names []string) {
	for _, heading := range headingLine.FindAllStringSubmatch(page, -1) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}

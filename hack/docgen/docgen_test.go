package main

import (
	"os"
	"path/filepath"
	"regexp"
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

var localLink = regexp.MustCompile(`\]\(([^):#]+)[#)]`)

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	t.Chdir("../..")
	pages, err := filepath.Glob("*/*.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range append(pages, "README.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, link := range localLink.FindAllStringSubmatch(string(text), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), link[1])); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

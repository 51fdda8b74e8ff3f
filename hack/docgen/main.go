// Command docgen rewrites the files that are generated from the tables in the code. Run it in
// hack/, as `make generate` does. Its test fails when one of them is out of date.
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/standdown/standdown/internal/render/option"
)

// generators make each file's content from its present one.
var generators = map[string]func(present string) (string, error){
	"plugin.yaml":                func(string) (string, error) { return string(option.PluginYAML()), nil },
	"docs/reference.md":          func(string) (string, error) { return reference(), nil },
	"docs/troubleshooting.md":    troubleshooting,
	"docs/how-it-works.md":       wayBack,
	"hack/docgen/surface.golden": surface,
}

func main() {
	if err := os.Chdir(".."); err != nil {
		fmt.Fprintln(os.Stderr, "docgen:", err)
		os.Exit(1)
	}
	for path, generate := range generators {
		if err := rewrite(path, generate); err != nil {
			fmt.Fprintf(os.Stderr, "docgen: %s: %v\n", path, err)
			os.Exit(1)
		}
	}
}

func rewrite(path string, generate func(string) (string, error)) error {
	present, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	content, err := generate(string(present))
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o644)
}

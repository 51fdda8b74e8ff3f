// Command build builds the named test programs, or all of them, and prints their paths.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/standdown/standdown/e2e/tools"
)

func main() {
	log.SetFlags(0)
	programs := tools.All
	if len(os.Args) > 1 {
		programs = nil
	}
	for _, name := range os.Args[1:] {
		i := slices.IndexFunc(tools.All, func(p tools.Program) bool { return p.Name == name })
		if i < 0 {
			log.Fatalf("no test program is called %q", name)
		}
		programs = append(programs, tools.All[i])
	}
	for _, program := range programs {
		path, err := program.Build(context.Background(), os.Stderr)
		if err != nil {
			log.Fatal(err)
		}
		// The bed reads CRDs from the source with no network, so it must be at hand too.
		if _, err := program.Source(context.Background()); err != nil {
			log.Fatal(err)
		}
		fmt.Println(path)
	}
}

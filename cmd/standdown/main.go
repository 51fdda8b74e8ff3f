// Command standdown keeps a Deployment at zero behind the Argo Rollout that borrows its template.
package main

import (
	"os"

	"github.com/standdown/standdown/internal/cli"
	_ "github.com/standdown/standdown/internal/cli/startup" // It only has an init.
)

func main() {
	os.Exit(cli.Main())
}

// Command standdown keeps a Deployment at zero behind the Argo Rollout that borrows its template.
package main

import (
	"os"

	"github.com/standdown/standdown/internal/cli"
	"github.com/standdown/standdown/internal/render/boundary"
)

func main() {
	os.Exit(boundary.WithWorkers(cli.Main))
}

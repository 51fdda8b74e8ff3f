// Command standdown keeps a Deployment at zero behind the Argo Rollout that borrows its template.
package main

import (
	"os"

	"github.com/standdown/standdown/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}

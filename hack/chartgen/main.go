// Command chartgen writes deploy/chart/files from the kustomization's files, which are the source: a chart
// cannot read outside its folder. Run it in hack/, as `make generate` does. Its test fails when a file is stale.
package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	deployFolder = "../deploy"
	filesFolder  = deployFolder + "/chart/files"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "chartgen:", err)
		os.Exit(1)
	}
}

func run() error {
	files, err := generate(os.DirFS(deployFolder))
	if err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(filesFolder, name), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// generate returns the chart's files by name. The templates add what depends on a release: names, ports and scope.
func generate(deploy fs.FS) (map[string][]byte, error) {
	files := map[string][]byte{}
	var err error
	if files["rbac.yaml"], err = rights(deploy); err != nil {
		return nil, err
	}
	if files["webhooks.yaml"], err = webhooks(deploy); err != nil {
		return nil, err
	}
	for _, name := range []string{"alerts.yaml", "dashboard.json"} {
		if files[name], err = fs.ReadFile(deploy, "monitoring/"+name); err != nil {
			return nil, err
		}
	}
	return files, nil
}

package source

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// The shim is this program under another name, which a worker's Kustomize takes for Helm. Kustomize
// pulls a chart into the checkout, and lets Helm read any path; the shim corrects both, and becomes Helm.
const (
	helmShimName = "standdown-helm"
	buildFile    = "build.json"
)

func installHelmShim(self string, b build) error {
	return errors.Join(os.Symlink(self, filepath.Join(b.Scratch, helmShimName)), writeJSON(filepath.Join(b.Scratch, buildFile), b))
}

// pulledPath is where a worker keeps what Kustomize would have had Helm write to a path.
func pulledPath(scratch, path string) string {
	return filepath.Join(scratch, "pulled", filepath.Clean("/"+path))
}

func shimHelm(scratch string, args []string) error {
	var b build
	if err := readJSON(filepath.Join(scratch, buildFile), &b); err != nil {
		return err
	}
	if i := slices.Index(args, "--untardir"); i > 0 && args[0] == "pull" {
		// What follows the directory is the chart: --repo URL NAME, or an oci:// URL.
		untarDir, chart := args[i+1], args[i+2:]
		url, name := chart[0], filepath.Base(chart[0])
		if url == "--repo" {
			url, name = chart[1], chart[2]
		}
		// Kustomize does not see what was pulled, so it asks again for a chart that it inflates twice.
		if args[i+1] = pulledPath(scratch, untarDir); exists(filepath.Join(args[i+1], name)) {
			return nil
		}
		if b.Offline {
			return errors.Join(refuseFetch(scratch, &RemoteError{What: "chart " + name + " of", URL: url}), writeEmptyChart(pulledPath(scratch, filepath.Join(untarDir, name))))
		}
	}
	if len(args) > 2 && args[0] == "template" {
		// The chart comes after the release's name or --generate-name.
		var err error
		if args[2], err = b.chartOnDisk(args[2]); err != nil {
			return err
		}
	}
	program, err := exec.LookPath(helmCommand)
	if err != nil {
		return fmt.Errorf("helmCharts need Helm 3 or 4 on the PATH: %w", err)
	}
	// A kustomization may put Helm's home, and with it the cache, into the checkout.
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "HELM_CACHE_HOME=") })
	return syscall.Exec(program, append([]string{helmCommand}, args...), append(env, "HELM_CACHE_HOME="+filepath.Join(scratch, "cache")))
}

// writeEmptyChart lets the rest of an offline build go on.
func writeEmptyChart(dir string) error {
	return errors.Join(os.MkdirAll(dir, 0o700),
		os.WriteFile(filepath.Join(dir, chartFile), []byte("{apiVersion: v2, name: empty, version: 0.0.0}"), 0o600),
		os.WriteFile(filepath.Join(dir, "values.yaml"), []byte("{}"), 0o600))
}

func (b build) chartOnDisk(chart string) (string, error) {
	if pulled := pulledPath(b.Scratch, chart); exists(pulled) {
		return pulled, nil
	}
	dir, err := realPath(chart)
	switch {
	case err != nil:
		return "", err
	case within(b.Scratch, dir):
		// The chart of a remote base stays within what was fetched.
		return dir, repository{Root: b.Scratch}.confineLinks(dir, map[string]bool{})
	case within(b.Repo.Root, dir):
		return dir, b.Repo.confineLinks(dir, map[string]bool{})
	case b.Repo.Guessed:
		return dir, nil
	default:
		return "", b.Repo.outside(chart)
	}
}

package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
)

const pluginFile = "plugin.yaml"

// newInstallPluginCommand exists because the sidecar runs Argo CD's image, so that apps keep their Helm and git.
// The binary has to be copied there, and standdown's image has no cp.
func newInstallPluginCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "install-plugin DIR",
		Short:   "Copy this binary and the " + pluginFile + " beside it to DIR: what the init container runs",
		Example: "  standdown install-plugin /plugin",
		Hidden:  true,
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			self, err := os.Executable()
			if err != nil {
				return err
			}
			if err := installFile(filepath.Join(filepath.Dir(self), pluginFile), filepath.Join(args[0], pluginFile), 0o644); err != nil {
				return fmt.Errorf("%w; run this in standdown's image, with a writable volume at %s", err, args[0])
			}
			return installFile(self, filepath.Join(args[0], "standdown"), 0o755)
		},
	}
}

// installFile renames a whole copy into place, so it can replace a running program, or the source itself.
func installFile(from, to string, mode fs.FileMode) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	partial, err := os.Create(to + ".partial")
	if err != nil {
		return err
	}
	_, err = io.Copy(partial, source)
	// The sidecar reads these as another user, whatever the umask is here.
	if err := errors.Join(err, partial.Chmod(mode), partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), to)
}

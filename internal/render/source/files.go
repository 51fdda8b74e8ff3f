package source

import (
	"fmt"
	"os"

	"github.com/standdown/standdown/internal/render/manifest"
)

// readFile refuses a file that is past the limit on manifests.
func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err == nil && info.Size() > manifest.MaxBytes {
		return nil, fmt.Errorf("%s: %w", path, manifest.ErrTooLarge)
	}
	data, err := manifest.ReadAll(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// hasFile is true of a link that leads nowhere too, so that the render fails and does not become a directory's.
func hasFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && !info.IsDir()
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

package bed

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// raceVariable names a standdown that was built with the race detector. If it is set, every
// controller on the bed runs that one. Hooks and commands do not, since they start too often.
const raceVariable = "STANDDOWN_BED_RACE"

const raceSuffix = ".race"

// raceOptions sends reports to a file of their own, where one is found even if its process is killed.
func raceOptions(dir, name string) string {
	return "GORACE=atexit_sleep_ms=0 log_path=" + filepath.Join(dir, name+raceSuffix)
}

// races returns what the race detector reported on the beds of a run.
func races(home string) error {
	// The detector adds the process's id to the name.
	files, err := filepath.Glob(filepath.Join(home, "*", "*"+raceSuffix+".*"))
	for _, file := range files {
		report, unread := os.ReadFile(file)
		err = errors.Join(err, unread, fmt.Errorf("a controller had a data race:\n%s", report))
	}
	return err
}

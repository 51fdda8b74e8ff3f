// Package startup keeps the garbage collector from running while the program's packages initialise,
// which would be a third of the time that it takes to start. Go initialises a package as soon as its
// imports are, in the order of their paths, so with none but these it comes before Kubernetes'.
package startup

import (
	"os"
	"runtime"
	"runtime/debug"
)

// Go first collects at 4 MB for each 100 percent, and the packages allocate about seven.
const (
	startPercent   = 400
	defaultPercent = 100
)

func init() {
	if os.Getenv("GOGC") != "" {
		return
	}
	debug.SetGCPercent(startPercent)
	// The cleanup of an object that nothing refers to runs after the first collection.
	runtime.AddCleanup(new(*byte), func(struct{}) {
		if set := debug.SetGCPercent(defaultPercent); set != startPercent {
			// The command has chosen a pace of its own.
			debug.SetGCPercent(set)
		}
	}, struct{}{})
}

package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// Parsing makes far more garbage than it keeps. At Go's own pace a small render would collect
// dozens of times, and a large one would double its memory. So the heap may grow by a fixed
// amount between collections, or by a share of what is live if that is more. No fixed GOGC does
// both: at 100 a render takes a tenth more processor time, and at 200 a large one half as much memory again.
const (
	heapHeadroom   = 32 << 20
	leastGCPercent = 80
	// mostGCPercent bounds the overshoot when the pace is corrected a collection late.
	mostGCPercent = 250
)

// paceCollector sets the garbage collector's pace for a render, unless the user has.
var paceCollector = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		repace(struct{}{})
	}
})

func repace(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := 100 * heapHeadroom / max(live[0].Value.Uint64(), 1)
	debug.SetGCPercent(int(min(max(percent, leastGCPercent), mostGCPercent)))
	// The cleanup of an object that nothing refers to runs after the next collection.
	runtime.AddCleanup(new(*byte), repace, struct{}{})
}

// paceController collects early, unless the user has set a pace. The controller's heap is small, and
// most of its garbage is pod templates that are decoded only to be dropped.
func paceController() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40)
	}
}

package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// Parsing makes far more garbage than it keeps. At Go's own pace a small render would spend a third
// of its time collecting, and a large one would double its memory. So the heap may grow by a fixed
// amount between collections, or by a share of what is live if that is more.
const (
	heapHeadroom   = 32 << 20
	leastGCPercent = 80
	// smallestHeap is what the runtime applies the percentage to while less is live.
	smallestHeap = 4 << 20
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
	debug.SetGCPercent(max(leastGCPercent, int(100*heapHeadroom/max(live[0].Value.Uint64(), smallestHeap))))
	// The cleanup of an object that nothing refers to runs after the next collection.
	runtime.AddCleanup(new(*byte), repace, struct{}{})
}

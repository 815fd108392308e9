// Package gcpace sets how often the garbage collector runs.
package gcpace

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// leastHeapGrowth is how much garbage the program makes between collections, however little it keeps.
// By Go's default, a busy server with a few megabytes of live data would collect a hundred times a second.
const leastHeapGrowth = 48 << 20

// Start keeps to leastHeapGrowth, and to Go's default for a heap larger than that. GOGC overrides it.
func Start() {
	if os.Getenv("GOGC") != "" {
		return
	}
	// The runtime also scales its smallest heap goal, 4 MB, by the percentage.
	const smallestGoal = 4 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(max(100, 100*leastHeapGrowth/max(live[0].Value.Uint64(), smallestGoal))))
	runtime.AddCleanup(new(*int), func(struct{}) { Start() }, struct{}{})
}

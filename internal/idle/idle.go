// Package idle gives memory back to the system once a process has gone
// quiet. Left alone, Go keeps the heap of a burst for minutes.
package idle

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/chanfleet/chanfleet/internal/routines"
)

const (
	// A process is quiet when it allocates less than quietBytes in a pause.
	pause      = time.Second
	quietBytes = 32 << 10
	// worthBytes is the least allocation that is worth two collections.
	worthBytes = 256 << 10
	// ballastBytes count as live, but are never touched and so take no memory. They space
	// out the collections of a small heap, where a higher GOGC would also multiply a large one.
	ballastBytes = 2 << 20
)

// Run releases memory after each spell of work, until ctx ends. It needs no word
// from the work and holds no timer in between: a garbage collection wakes it.
func Run(ctx context.Context) {

	defer runtime.KeepAlive(make([]byte, ballastBytes))
	var released uint64
	for awaitQuiet(ctx) {
		if now := allocated(); now-released >= worthBytes {
			runtime.GC() // A sync.Pool lets go only at the second collection.
			debug.FreeOSMemory()
			released = now
		}
		collected := nextCollection()
		if allocated()-released >= worthBytes {
			continue // Work began meanwhile, and its collection may be over.
		}
		select {
		case <-collected:
		case <-ctx.Done():
		}
	}
}

func awaitQuiet(ctx context.Context) bool {
	for {
		before := allocated()
		if alive := routines.Sleep(ctx, pause); !alive || allocated()-before < quietBytes {
			return alive
		}
	}
}

func nextCollection() <-chan struct{} {
	collected := make(chan struct{})
	runtime.AddCleanup(new(*byte), func(c chan struct{}) { close(c) }, collected)
	return collected
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

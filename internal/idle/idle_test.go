package idle_test

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/internal/idle"
)

func kept() (bytes uint64) {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/free:bytes"}, {Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() + samples[1].Value.Uint64()
}

func TestMemoryIsReturnedAfterEachBurst(t *testing.T) {
	const burst = 32 << 20
	go idle.Run(t.Context())
	for range 2 {
		work := make([]byte, burst)
		runtime.GC()
		if kept() < burst {
			t.Fatal("the burst does not show")
		}
		runtime.KeepAlive(work)
		// The runtime's own next collection is two minutes away.
		for deadline := time.Now().Add(time.Minute); kept() > burst/4; time.Sleep(100 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%d bytes are still kept", kept())
			}
		}
	}
}

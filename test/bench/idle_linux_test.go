//go:build bench

package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// scheduled sums the processor time of all threads, and how often they were run.
func scheduled(pids ...int) (cpu time.Duration, wakeUps int64) {
	for _, pid := range pids {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
		for _, thread := range threads {
			var ran, waited, slices int64
			stat, _ := os.ReadFile(thread)
			_, _ = fmt.Sscan(string(stat), &ran, &waited, &slices) // A thread may just have ended.
			cpu, wakeUps = cpu+time.Duration(ran), wakeUps+slices
		}
	}
	return cpu, wakeUps
}

// BenchmarkIdle watches daemon and worker for half a minute, which spans two heartbeats.
func BenchmarkIdle(b *testing.B) {
	f, _ := start(b, nil)
	pids := []int{f.PID(), f.Worker("bot").PID}
	time.Sleep(5 * time.Second)
	cpuBefore, wakeUpsBefore := scheduled(pids...)
	for b.Loop() {
		time.Sleep(30 * time.Second)
	}
	cpu, wakeUps := scheduled(pids...)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64((cpu-cpuBefore).Microseconds())/b.Elapsed().Seconds(), "cpu-µs/s")
	b.ReportMetric(float64(wakeUps-wakeUpsBefore)/b.Elapsed().Seconds(), "wake-ups/s")
}

//go:build bench

package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/worker/store"
)

// peakMB is the most memory that a process has had resident.
func peakMB(b *testing.B, pid int) (mb float64) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err == nil {
		_, rest, _ := strings.Cut(string(status), "VmHWM:")
		_, err = fmt.Sscan(rest, &mb)
	}
	if err != nil {
		b.Fatal(err)
	}
	return mb / 1024
}

// BenchmarkLargestAnswer sends nearly 16 MiB of list items, a shape that is slow to render.
func BenchmarkLargestAnswer(b *testing.B) {
	f, bot := start(b, nil)
	for b.Loop() {
		command(b, bot, "@@list(4000000)", "only the beginning")
	}
	b.ReportMetric(peakMB(b, f.PID()), "daemon-peak-MB")
	b.ReportMetric(peakMB(b, f.Worker("bot").PID), "worker-peak-MB")
}

func BenchmarkBackup(b *testing.B) {
	for _, rows := range []int{1000, 1_000_000} {
		b.Run(fmt.Sprint(rows, "-rows"), func(b *testing.B) {
			f, _ := start(b, nil)
			db, err := store.Open(f.Home.State(f.Workspaces[0]), store.Guest)
			f.Must(err)
			f.Must(db.Write(func(tx *store.Tx) error {
				return tx.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
					INSERT INTO seen SELECT 'bot', hex(randomblob(16)), ? FROM n`, rows, store.Now())
			}))
			f.Must(db.Close())
			for b.Loop() {
				if output, err := f.Command("channel", "backup", filepath.Join(b.TempDir(), "backup.tar.gz")).CombinedOutput(); err != nil {
					b.Fatalf("%v\n%s", err, output)
				}
			}
		})
	}
}

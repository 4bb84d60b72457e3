package checkpoint

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/test/gittest"
)

// BenchmarkCheckpoint times a turn's Begin and End together. "x-status" is that time over
// the time of one `git status`, which runs in turn with it.
func BenchmarkCheckpoint(b *testing.B) {
	for _, size := range []int{500, 50_000} {
		b.Run(fmt.Sprint(size, "-files"), func(b *testing.B) {
			dir := populate(b, size)
			s, edits := newStore(b), 0
			edit := func() {
				edits++
				write(b, dir, edits%size, fmt.Sprintln("edit", edits))
			}
			b.Run("first", func(b *testing.B) { againstStatus(b, dir, func() { newStore(b).Warm(dir) }) })
			end(b, s.Begin(dir))
			b.Run("no-change", func(b *testing.B) {
				for b.Loop() {
					end(b, s.Begin(dir))
				}
			})
			b.Run("one-edit", func(b *testing.B) {
				againstStatus(b, dir, func() {
					turn := s.Begin(dir)
					if edit(); end(b, turn) == nil {
						b.Fatal("the edit was missed")
					}
				})
			})
			s.folder(dir).scanner.watcher.close()
			b.Run("no-change-unwatched", func(b *testing.B) { againstStatus(b, dir, func() { end(b, s.Begin(dir)) }) })
		})
	}
}

func againstStatus(b *testing.B, dir string, turn func()) {
	var status time.Duration
	for b.Loop() {
		turn()
		b.StopTimer()
		began := time.Now()
		if err := exec.Command("git", "-C", dir, "status", "--porcelain").Run(); err != nil {
			b.Fatal(err)
		}
		status += time.Since(began)
		b.StartTimer()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(status), "x-status")
}

func populate(b *testing.B, files int) string {
	dir := gittest.Repository(b, "")
	for n := range files {
		write(b, dir, n, strings.Repeat(fmt.Sprintln("a line of file", n), 50))
	}
	// Git reads again each file that is as new as its index, which would slow `git status`.
	gittest.Shell(b, dir, "find . -name '*.txt' -exec touch -t 202001010000 {} +; git -c core.bigFileThreshold=1 add -A; git commit -qm Files")
	return dir
}

// write makes file n, in a tree with 20 files in a folder and 50 folders in the one above.
func write(b *testing.B, dir string, n int, content string) {
	path := filepath.Join(dir, fmt.Sprintf("%d/%d/%d.txt", n/1000, n/20, n))
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
		b.Fatal(err)
	}
}

//go:build bench

package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/scripted"
)

// BenchmarkChatTool is a turn with one call, from the agent through the daemon and the worker to the platform.
func BenchmarkChatTool(b *testing.B) {
	b.Run("list_schedules", func(b *testing.B) {
		_, bot := start(b, nil)
		for b.Loop() {
			exchange(b, bot, 1, scripted.Use("list_schedules", `{}`))
		}
	})
	for _, size := range []int{1 << 10, 10 << 20} {
		b.Run(fmt.Sprint("send_file-", size), func(b *testing.B) {
			f, bot := start(b, nil)
			f.Must(os.WriteFile(filepath.Join(f.Workspaces[0], "out.txt"), []byte(strings.Repeat("x", size)), 0o600))
			for b.Loop() {
				exchange(b, bot, 1, scripted.Use("send_file", `{"path":"out.txt"}`))
			}
		})
	}
}

//go:build bench

package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/gittest"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
)

// command sends a command, and waits for a reply with that text.
func command(b *testing.B, bot *rig.Bot, text, want string) {
	in := bot.Address(1, text)
	before := len(bot.Messages(in.In))
	bot.Say(in)
	err := bot.AwaitAll(b.Context(), in.In, func(all []fake.Message) bool {
		return slices.ContainsFunc(all[min(before, len(all)):], fake.Containing(want))
	})
	if err != nil {
		b.Fatal(err)
	}
}

// BenchmarkRequest lasts from a message, through an edit's request and its approval, to the answer.
func BenchmarkRequest(b *testing.B) {
	for _, lines := range []int{10, 10_000} {
		b.Run(fmt.Sprint(lines, "-lines"), func(b *testing.B) {
			f, bot := start(b, nil)
			path := filepath.Join(f.Workspaces[0], "a.txt")
			f.Must(os.WriteFile(path, []byte(strings.Repeat("a line that the edit removes\n", lines)), 0o644))
			edit := scripted.Do("call", fmt.Sprintf(`{"kind":"edit","title":"Edit","content":[{"type":"diff","path":%q,"newText":"new"}]}`, path))
			for b.Loop() {
				command(b, bot, edit, "asks permission")
				command(b, bot, "yes", "allowed")
			}
		})
	}
}

// BenchmarkReview works in a git workspace, where turns have checkpoints.
func BenchmarkReview(b *testing.B) {
	for _, files := range []int{500, 50_000} {
		b.Run(fmt.Sprint(files, "-files"), func(b *testing.B) {
			f := rig.New(b)
			bot := f.Telegram("bot", nil)
			for i := range files {
				path := filepath.Join(f.Workspaces[0], fmt.Sprint("pkg", i/50), fmt.Sprint(i, ".txt"))
				f.Must(os.MkdirAll(filepath.Dir(path), 0o755))
				f.Must(os.WriteFile(path, []byte(path), 0o644))
			}
			gittest.Shell(b, f.Workspaces[0], "git init -q; git add .; git -c gc.auto=0 commit -qm Start")
			f.Start()
			exchange(b, bot, 1, "")
			edits := 0
			for _, c := range []struct {
				name string
				run  func(*testing.B)
			}{
				{"talk", func(b *testing.B) { exchange(b, bot, 1, "") }},
				{"edit", func(b *testing.B) {
					edits++
					exchange(b, bot, 1, scripted.Do("write", fmt.Sprint("pkg0/0.txt=", edits)))
				}},
				{"diff", func(b *testing.B) { command(b, bot, "/diff", "0.txt") }},
				{"undo+redo", func(b *testing.B) { command(b, bot, "/undo", "0.txt"); command(b, bot, "/redo", "0.txt") }},
			} {
				b.Run(c.name, func(b *testing.B) {
					for b.Loop() {
						c.run(b)
					}
				})
			}
		})
	}
}

func BenchmarkResume(b *testing.B) {
	for _, sessions := range []int{10, 1000} {
		b.Run(fmt.Sprint(sessions, "-sessions"), func(b *testing.B) {
			_, bot := start(b, nil)
			for range sessions {
				exchange(b, bot, 1, "")
				command(b, bot, "/clear", "new session")
			}
			for b.Loop() {
				command(b, bot, "/resume", "1.")
			}
		})
	}
}

//go:build bench

// Package bench_test times each feature through the interface that users call:
// real binaries, fake platforms and the scripted agent, on default settings.
package bench_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
)

func TestMain(m *testing.M) { rig.Main(m) }

func start(b *testing.B, keys rig.Keys) (*rig.Fleet, *rig.Bot) {
	b.Helper()
	f := rig.New(b)
	bot := f.Telegram("bot", keys)
	f.Start()
	exchange(b, bot, 1, "")
	return f, bot
}

// exchange is one turn of the nth user, who waits for the end of the answer. It
// may run on any goroutine.
func exchange(b *testing.B, bot *rig.Bot, n int, directives string) {
	end := fmt.Sprintf("end%x", rand.Uint64())
	in := bot.Address(n, directives+scripted.Do("say", " "+end))
	bot.Say(in)
	err := bot.AwaitAll(b.Context(), in.In, func(all []fake.Message) bool {
		for _, m := range all[max(0, len(all)-2):] {
			// A long answer comes as a file.
			if strings.Contains(m.Text, end) && !rig.IsPreview(m) || m.File != nil && bytes.Contains(m.File.Data, []byte(end)) {
				return true
			}
		}
		return false
	})
	if err != nil {
		b.Error(err)
	}
}

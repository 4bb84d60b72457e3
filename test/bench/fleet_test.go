//go:build bench

package bench_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/worker/store"
)

// boot times a start up to an answer on each bot.
func boot(b *testing.B, f *rig.Fleet, bots ...*rig.Bot) {
	for b.Loop() {
		f.Start()
		for _, bot := range bots {
			exchange(b, bot, 1, "")
		}
		b.StopTimer()
		f.Stop()
		b.StartTimer()
	}
}

func fleetOf(b *testing.B, workspaces int) (*rig.Fleet, []*rig.Bot) {
	f := rig.New(b)
	bots := []*rig.Bot{f.Telegram("bot", nil)}
	for i := 1; i < workspaces; i++ {
		name := fmt.Sprint("bot", i)
		bots = append(bots, f.Telegram(name, rig.Keys{"cwd": f.AddWorkspace(name)}))
	}
	return f, bots
}

func BenchmarkBoot(b *testing.B) {
	for _, workspaces := range []int{1, 25} {
		b.Run(fmt.Sprint(workspaces, "-workspaces"), func(b *testing.B) {
			f, bots := fleetOf(b, workspaces)
			boot(b, f, bots...)
		})
	}
	b.Run("100000-finished-turns", func(b *testing.B) {
		f, bots := fleetOf(b, 1)
		db, err := store.Open(f.Home.State(f.Workspaces[0]), store.Guest)
		f.Must(err)
		// A finished turn leaves its message's key, and its conversation a route and a contact.
		for _, fill := range []string{
			"INSERT INTO seen SELECT 'bot', '111|' || (i % 3000) || '|' || i, ?1 FROM n",
			"INSERT INTO routes SELECT 'bot', 'user|' || i, json_object('session', hex(randomblob(16))), ?1 FROM n WHERE i <= 3000",
			"INSERT INTO contacts SELECT 'bot', i, '', i, 0, '', 'User', ?1 FROM n WHERE i <= 3000",
		} {
			f.Must(db.Write(func(tx *store.Tx) error {
				return tx.Exec("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000) "+fill, store.Now())
			}))
		}
		f.Must(db.Close())
		boot(b, f, bots...)
	})
}

func BenchmarkReload(b *testing.B) {
	for _, workspaces := range []int{1, 25} {
		b.Run(fmt.Sprint(workspaces, "-workspaces"), func(b *testing.B) {
			f, bots := fleetOf(b, workspaces)
			f.Start()
			for b.Loop() {
				_, err := f.API.Reload(b.Context())
				f.Must(err)
				exchange(b, bots[0], 1, "")
			}
		})
	}
}

func BenchmarkCLI(b *testing.B) {
	f, bot := start(b, rig.Keys{"senderPolicy": "pairing", "allowedUsers": []string{"1000001"}})
	run := func(args ...string) {
		if output, err := f.Command("channel", args...).CombinedOutput(); err != nil {
			b.Fatalf("%v: %v\n%s", args, err, output)
		}
	}
	for _, line := range []string{
		"trust", "--version", "status", "list", "set bot", "reload", "pairing list bot", "contacts", "outbox", "logs", "doctor", "console", "schema",
		"send bot --user " + string(bot.User(1).ID) + " hello",
	} {
		args := strings.Fields(line)
		b.Run(args[0], func(b *testing.B) {
			for b.Loop() {
				run(args...)
			}
		})
	}
	b.Run("stop+set", func(b *testing.B) {
		for b.Loop() {
			run("stop")
			run("set", "bot")
		}
	})
}

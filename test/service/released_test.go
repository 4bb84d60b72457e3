package service_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/telegram"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/worker/store"
)

var sampleName = flag.String("sample", "", "have the programs in CHANFLEET_TEST_BIN write a store with every kind of record to this file")

// sampleFleet has two workspaces, side by side.
func sampleFleet(t *testing.T, api *telegram.Server) (*rig.Fleet, *rig.Bot) {
	f := rig.New(t, "-models", "small,large")
	bot := f.Add("bot", api, rig.Keys{
		"multiSession": true, "senderPolicy": "pairing", "groupHistoryLimit": 5, "budget": rig.Keys{"turnsPerHour": 100},
		"workspaces": []string{f.AddWorkspace("docs")},
	})
	f.Channels["bot"]["operators"] = []string{string(bot.User(1).ID)}
	return f, bot
}

// rows lists a table's rows as text, by these columns.
func rows(f *rig.Fleet, db *store.DB, table string, columns []string) []string {
	all, err := store.Query(db, func(tx *store.Tx) ([]string, error) {
		return store.All(tx, store.Column[string], fmt.Sprintf(`SELECT quote("%s") AS row FROM %s ORDER BY row`, strings.Join(columns, `") || ' ' || quote("`), table))
	})
	f.Must(err)
	return all
}

// tables returns each table's columns.
func tables(f *rig.Fleet, db *store.DB) map[string][]string {
	pairs, err := store.Query(db, func(tx *store.Tx) ([][2]string, error) {
		return store.All(tx, func(p *[2]string) []any { return []any{&p[0], &p[1]} },
			"SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'")
	})
	f.Must(err)
	all := map[string][]string{}
	for _, pair := range pairs {
		all[pair[0]] = append(all[pair[0]], pair[1])
	}
	return all
}

func openStore(f *rig.Fleet, dir string, access store.Access) *store.DB {
	db, err := store.Open(dir, access)
	f.Must(err)
	f.T.Cleanup(func() { f.Must(db.Close()) })
	return db
}

func TestWriteReleasedStore(t *testing.T) {
	if *sampleName == "" {
		t.Skip("a sample is written once, by a release's own programs")
	}
	api := telegram.Start(telegram.Options{})
	f, bot := sampleFleet(t, api)
	withCursor := f.Add("wx", rig.Platforms()["weixin"](), nil)
	f.Start()
	withCursor.Person(1).Ask("@@say(ni hao)", "ni hao")
	db := openStore(f, f.Home.State(f.Workspaces[0]), store.Guest)
	stored := func(table string) {
		f.Eventually("a row in "+table, func() bool { return len(rows(f, db, table, []string{"channel"})) > 0 })
	}
	operator, paired, channel := bot.Person(1), bot.Person(2), f.API.Workspace("").Channel("bot")
	paired.Ask("hello", "pairing approve")
	requests, err := channel.PairingRequests(f.Context())
	f.Must(err)
	_, err = channel.ApprovePairing(f.Context(), requests[0].Code)
	f.Must(err)
	bot.Person(3).Ask("hello", "pairing approve")

	operator.Send(fake.Inbound{From: operator.User, In: bot.Group(1), Text: "overheard"})
	api.Migrate(bot.Group(1), bot.Group(2))
	stored("moves")
	operator.Ask("/remember a note", "note 1")
	operator.Ask(`/loop add "0 0 29 2 *" --tz Asia/Tokyo leap day`, "Added")
	operator.Ask("/session new kept", "Started")
	operator.Ask("@@usage(7) @@say(used)", "used")
	operator.Ask("/session use default", "default")
	operator.Ask("/workspace use docs", "Now working in docs")
	operator.Ask("@@fail(broken)", "/retry")
	paired.Say("@@tool(thinking) @@wait(interrupted) @@say(went on)")
	stored("previews")
	bot.PersonIn(2, bot.Group(3)).Say("@@ask(make)")
	stored("permissions")
	paired.Say("@@say(queued)")
	bot.Inject(fake.Fault{Kind: fake.Outage, Op: fake.Send, Chat: operator.Place.Chat})
	operator.Say("@@say(**undelivered**)")
	stored("outbox")
	f.Signal(syscall.SIGSTOP) // So that a command is left half done.
	operator.Say("/model")
	stored("commands")
	f.Kill()
	f.Must(store.Copy(f.Home.State(f.Workspaces[0]), *sampleName))
}

func TestReleasedStoreOpensWhole(t *testing.T) {
	samples, err := filepath.Glob("testdata/released-*.db")
	if len(samples) == 0 {
		t.Fatal("no samples:", err)
	}
	for _, sample := range samples {
		t.Run(sample, func(t *testing.T) { openReleased(t, sample) })
	}
}

func openReleased(t *testing.T, sample string) {
	// With another ID, the bot's messages are not taken for repeats of the sample's.
	f, bot := sampleFleet(t, telegram.Start(telegram.Options{ID: 222}))
	content, err := os.ReadFile(sample)
	f.Must(err)
	place := func(dir string) string {
		f.Must(os.MkdirAll(dir, 0o700))
		f.Must(os.WriteFile(filepath.Join(dir, store.FileName), content, 0o600))
		return dir
	}
	released, migrated := openStore(f, place(t.TempDir()), store.ReadOnly), openStore(f, place(t.TempDir()), store.Owner)
	f.Must(migrated.Check())
	for table, columns := range tables(f, released) {
		if was, now := rows(f, released, table, columns), rows(f, migrated, table, columns); len(was) == 0 || !slices.Equal(was, now) {
			t.Errorf("the table %s had %q, and has %q", table, was, now)
		}
	}

	// The sample's workspaces were elsewhere.
	top := filepath.Dir(strings.Trim(rows(f, released, "bindings", []string{"dir"})[0], "'"))
	place(f.Home.State(filepath.Join(top, "repo")))
	f.Settings["trustedFolders"] = []string{filepath.Join(top, "repo"), filepath.Join(top, "docs")}
	f.Save()
	begin(f, "move", top, filepath.Dir(f.Workspaces[0])).ends(0)
	operator, paired := bot.Person(1), bot.Person(2)
	f.Agent.Open("interrupted")
	f.Boot()

	if got := operator.Sees("undelivered").Source; got != "<b>undelivered</b>" {
		t.Errorf("the undelivered reply is %q", got)
	}
	paired.Press(paired.Sees("interrupted by a restart"), "Retry")
	paired.Sees("went on")
	operator.Ask("/memory", "a note")
	operator.Ask("/loop list", "leap day")
	operator.Ask("@@say(bound)", "bound")
	if got := f.Agent.Await("@@say(bound)").Cwd; got != f.Workspaces[1] {
		t.Errorf("the bound chat works in %s", got)
	}
	operator.Ask("/session use kept", "kept")
	operator.Ask("/status", "7 in, 14 out")
	bot.PersonIn(1, bot.Group(2)).Ask("@@echo", "overheard")
}

package workspace_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chanfleet/chanfleet/workspace"
)

func (m *machine) allow(users string) {
	m.write(fileA, `{"channels": {"c": {"type": "web", "allowedUsers": [`+users+`]}}}`)
}

func (m *machine) inForce(s *workspace.Snapshot, users string, waiting int) {
	m.Helper()
	if got := strings.Join(must(s.Channel("c")).AllowedUsers, ","); got != users || len(s.Waiting()) != waiting {
		m.Errorf("allowed are %q and %q wait, want %q and %d", got, s.Waiting(), users, waiting)
	}
}

// midTurn starts a daemon that allows the users 1 and 2, and a turn in it.
func midTurn(t *testing.T) (m *machine, r *workspace.Registry, done func()) {
	m = newMachine(t, "a")
	m.allow("1,2")
	r = m.start()
	return m, r, r.Work()
}

func (m *machine) record() string {
	return filepath.Join(m.options.Home.State(m.path("a")), "accepted.json")
}

func TestEditDuringATurnWaitsForAReload(t *testing.T) {
	m, r, done := midTurn(t)
	m.allow("1")
	m.write("a/.qwen/settings.json", `{"permissions": {"allow": []}}`)
	m.inForce(r.Load(), "1", 0)
	m.allow("1,2")
	m.write("a/.env", "X=1")
	m.inForce(r.Load(), "1", 2)
	done()
	m.allow("1,2,3") // A later edit does not carry the waiting one in.
	m.inForce(r.Load(), "1", 2)
	r.Close()

	r = m.start()
	m.inForce(r.Load(), "1", 2)
	if slices.Contains(r.Load().AgentEnv(m.path("a")), "X=1") {
		t.Error("the waiting .env is in force")
	}
	m.inForce(must(r.Reload()), "1,2,3", 0)
	m.allow("4")
	m.inForce(r.Load(), "4", 0)
}

func TestCrashLetsNoEditIn(t *testing.T) {
	m, r, done := midTurn(t)
	record := must(os.ReadFile(m.record()))
	done()
	r.Close()
	m.check(os.WriteFile(m.record(), record, 0o600)) // What a killed daemon leaves.
	m.allow("1,2,9")
	m.inForce(m.start().Load(), "1,2", 1)
	m.check(os.WriteFile(m.record(), record[:9], 0o600))
	_, err := m.resolve("c")
	m.refused(err, workspace.ErrMismatch, "channel reload")
}

func TestAnotherProcessLeavesTheRecord(t *testing.T) {
	m, r, _ := midTurn(t)
	m.inForce(m.start().Load(), "1,2", 0)
	m.allow("1,2,9")
	m.inForce(m.start().Load(), "1,2", 1)
	m.inForce(r.Load(), "1,2", 1)
}

func TestOwnEditsAreAcceptedAlone(t *testing.T) {
	m, r, _ := midTurn(t)
	m.allow("1,2,9")
	for _, editor := range []workspace.Editor{r.Editor(m.path("a")), m.start().Editor(m.path("a"))} {
		config := string(must(editor.View()).Channels["c"].Config)
		must(editor.Put("", "c", change(config)))
		m.check(editor.AddOperator("c", config))
		m.inForce(r.Load(), "1,2", 1)
		if operators := must(r.Load().Channel("c")).Operators; !slices.Contains(operators, config) {
			t.Errorf("the operators are %q", operators)
		}
	}
	m.inForce(must(r.Reload()), "1,2,9", 0)
}

func TestRecordLastsUntilAQuietSpell(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, r, done := midTurn(t)
		written := must(os.Stat(m.record()))
		for range 10 {
			done()
			time.Sleep(30 * time.Second)
			done = r.Work()
		}
		time.Sleep(time.Hour)
		if now := must(os.Stat(m.record())); !os.SameFile(written, now) || !now.ModTime().Equal(written.ModTime()) {
			t.Error("the record was written again")
		}
		done()
		time.Sleep(2 * time.Minute)
		if _, err := os.Stat(m.record()); err == nil {
			t.Error("the record outlasted the quiet spell")
		}
	})
}

func TestEditAfterTheTurnNeedsNoReload(t *testing.T) {
	m, r, done := midTurn(t)
	done()
	// File times come from a coarser clock, so wait until it has passed the turn's end.
	for ended := time.Now(); ; time.Sleep(time.Millisecond) {
		if m.write("clock", "."); must(os.Stat(m.path("clock"))).ModTime().After(ended) {
			break
		}
	}
	m.allow("1,2,3")
	m.inForce(r.Load(), "1,2,3", 0)
}

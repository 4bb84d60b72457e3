package flow_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/worker/flow"
	"github.com/chanfleet/chanfleet/worker/store"
)

func opened(t *testing.T, fill func(*store.Tx) error) *store.DB {
	t.Helper()
	db, err := store.Open(t.TempDir(), store.Owner)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	if err := db.Write(fill); err != nil {
		t.Fatal(err)
	}
	return db
}

// afterExpiry expires the rows as if days had passed, and returns the query's number.
func afterExpiry(t *testing.T, db *store.DB, days int, query string) (n int) {
	t.Helper()
	err := db.Expire(time.Now().Add(time.Duration(days)*store.Day), flow.Tables())
	if err := errors.Join(err, db.Read(func(tx *store.Tx) error { return tx.Row(query).Scan(&n) })); err != nil {
		t.Fatal(err)
	}
	return n
}

// A table that nobody declares would never expire, and would pass to another bot.
func TestEveryTableIsDeclared(t *testing.T) {
	var stored, declared []string
	opened(t, func(tx *store.Tx) (err error) {
		stored, err = store.All(tx, store.Column[string], "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
		return err
	})
	for _, table := range flow.Tables() {
		declared = append(declared, table.Name)
	}
	slices.Sort(stored)
	if slices.Sort(declared); !slices.Equal(stored, declared) {
		t.Errorf("the store has %v\nthe flow declares %v", stored, declared)
	}
}

func TestExpiryKeepsWhatIsStillOwed(t *testing.T) {
	db := opened(t, func(tx *store.Tx) error {
		_, err := tx.FirstSight("bot", "message")
		return errors.Join(err, tx.Exec(
			"INSERT INTO inbox (id, channel, request, at, parked) VALUES (1, 'bot', '{}', 0, NULL), (2, 'bot', '{}', 0, ?)", store.Now()))
	})
	const left = "SELECT (SELECT count(*) FROM seen) * 10 + (SELECT sum(id) FROM inbox)"
	for _, step := range []struct{ days, want int }{{2, 13}, {4, 3}, {1000, 1}} {
		if got := afterExpiry(t, db, step.days, left); got != step.want {
			t.Errorf("after %d days: %d, want %d", step.days, got, step.want)
		}
	}
}

func TestOnlyTheNewestParkedMessagesAreKept(t *testing.T) {
	db := opened(t, func(tx *store.Tx) error {
		return tx.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 50002)
			INSERT INTO inbox (id, channel, request, at, parked) SELECT i, 'bot', '{}', 0, iif(i > 1, ?, NULL) FROM n`, store.Now())
	})
	if oldest := afterExpiry(t, db, 0, "SELECT sum(id) FROM inbox WHERE id <= 3"); oldest != 1+3 {
		t.Errorf("the first IDs add up to %d", oldest)
	}
}

package audit_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/chanfleet/chanfleet/worker/flow/audit"
	"github.com/chanfleet/chanfleet/worker/store"
)

// filled has entries 1 to n, a second apart up to now. Person "p7" asked in entries 7,
// 1,007 and so on, and "boss" decided the first.
func filled(tb testing.TB, n int) *store.DB {
	tb.Helper()
	db, err := store.Open(tb.TempDir(), store.Owner)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = db.Close() })
	err = db.Write(func(tx *store.Tx) error {
		return tx.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?1)
			INSERT INTO audit SELECT i, ?2 - (?1 - i) * 1000, iif(i % 2, 'odd', 'even'), 'key' || i, 'chat', 'p' || (i % 1000), 'Name', 'turn',
				iif(i = 3, 'plan', 'permission'), 'allow', 'answer', iif(i = 1, 'boss', ''), '', '', 'go test ./package' || i || '/...' FROM n`, n, store.Now())
	})
	if err != nil {
		tb.Fatal(err)
	}
	return db
}

func ids(t *testing.T, db *store.DB, f audit.Filter) (found []int64) {
	t.Helper()
	entries, err := audit.List(db, f)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range entries {
		found = append(found, e.ID)
	}
	return found
}

func TestFilters(t *testing.T) {
	db := filled(t, 10_002)
	entry, err := audit.List(db, audit.Filter{Before: 10_001, Limit: 1})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		filter audit.Filter
		want   []int64
	}{
		{audit.Filter{}, []int64{10_002, 10_001, 10_000, 9999}},
		{audit.Filter{Channel: "odd", Before: 6}, []int64{5, 3, 1}},
		{audit.Filter{Person: "p7"}, []int64{9007, 8007, 7007, 6007}},
		{audit.Filter{Person: "boss"}, []int64{1}},
		{audit.Filter{Kind: audit.Plan}, []int64{3}},
		{audit.Filter{Search: "PACKAGE2/"}, []int64{2}},
		{audit.Filter{Search: "%"}, nil},
		{audit.Filter{Since: time.UnixMilli(entry[0].At)}, []int64{10_002, 10_001, 10_000}},
		{audit.Filter{Since: time.Now().Add(time.Hour)}, nil},
	} {
		c.filter.Limit = 4
		if got := ids(t, db, c.filter); !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v, want %v", c.filter, got, c.want)
		}
	}
}

func TestTheRecordIsBoundedAndExpires(t *testing.T) {
	db, small := filled(t, 5), audit.Table
	small.Max = 2
	long := "start " + strings.Repeat("长", 100_000) + " end"
	err := db.Write(func(tx *store.Tx) error { return audit.Add(tx, audit.Entry{What: long}) })
	err = errors.Join(err, db.Expire(time.Now(), []store.Table{small}))
	entries, listErr := audit.List(db, audit.Filter{Limit: 10})
	if err := errors.Join(err, listErr); err != nil || len(entries) != 2 {
		t.Fatalf("got %d entries, %v", len(entries), err)
	}
	what := entries[0].What
	if len(what) > 17_000 || !utf8.ValidString(what) || !strings.HasPrefix(what, "start") || !strings.HasSuffix(what, "end") || !strings.Contains(what, "bytes left out") {
		t.Errorf("a long text became %d bytes: %.40q", len(what), what)
	}
	if err := db.Expire(time.Now().Add(91*store.Day), []store.Table{audit.Table}); err != nil || ids(t, db, audit.Filter{Limit: 1}) != nil {
		t.Errorf("entries outlived their time: %v", err)
	}
}

func BenchmarkRecord(b *testing.B) {
	for _, rows := range []int{1000, 1_000_000} {
		db := filled(b, rows)
		list := func(f audit.Filter) func() error {
			f.Limit = 100
			return func() error {
				_, err := audit.List(db, f)
				return err
			}
		}
		for _, c := range []struct {
			name string
			run  func() error
		}{
			{"newest", list(audit.Filter{})},
			{"person", list(audit.Filter{Person: "p7"})},
			{"search-all", list(audit.Filter{Search: "absent"})},
			{"expire", func() error { return db.Expire(time.Now(), []store.Table{audit.Table}) }},
			{"add", func() error {
				return db.Write(func(tx *store.Tx) error { return audit.Add(tx, audit.Entry{What: "go test ./..."}) })
			}},
		} {
			b.Run(fmt.Sprintf("%d/%s", rows, c.name), func(b *testing.B) {
				for b.Loop() {
					if err := c.run(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

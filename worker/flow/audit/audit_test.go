package audit_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/chanfleet/chanfleet/proto/workerpb"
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

func ids(t *testing.T, db *store.DB, f *workerpb.AuditQuery) (found []int64) {
	t.Helper()
	entries, err := audit.List(db, f)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range entries {
		found = append(found, e.GetId())
	}
	return found
}

func TestFilters(t *testing.T) {
	db := filled(t, 10_002)
	entry, err := audit.List(db, &workerpb.AuditQuery{Before: 10_001, Limit: 1})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		filter *workerpb.AuditQuery
		want   []int64
	}{
		{&workerpb.AuditQuery{}, []int64{10_002, 10_001, 10_000, 9999}},
		{&workerpb.AuditQuery{Channel: "odd", Before: 6}, []int64{5, 3, 1}},
		{&workerpb.AuditQuery{Sender: "p7"}, []int64{9007, 8007, 7007, 6007}},
		{&workerpb.AuditQuery{Sender: "boss"}, []int64{1}},
		{&workerpb.AuditQuery{Kind: "plan"}, []int64{3}},
		{&workerpb.AuditQuery{Search: "PACKAGE2/"}, []int64{2}},
		{&workerpb.AuditQuery{Search: "%"}, nil},
		{&workerpb.AuditQuery{Since: entry[0].GetAt()}, []int64{10_002, 10_001, 10_000}},
		{&workerpb.AuditQuery{Since: time.Now().Add(time.Hour).UnixMilli()}, nil},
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
	entries, listErr := audit.List(db, &workerpb.AuditQuery{Limit: 10})
	if err := errors.Join(err, listErr); err != nil || len(entries) != 2 {
		t.Fatalf("got %d entries, %v", len(entries), err)
	}
	what := entries[0].GetWhat()
	if len(what) > 17_000 || !utf8.ValidString(what) || !strings.HasPrefix(what, "start") || !strings.HasSuffix(what, "end") || !strings.Contains(what, "bytes left out") {
		t.Errorf("a long text became %d bytes: %.40q", len(what), what)
	}
	if err := db.Expire(time.Now().Add(91*store.Day), []store.Table{audit.Table}); err != nil || ids(t, db, &workerpb.AuditQuery{Limit: 1}) != nil {
		t.Errorf("entries outlived their time: %v", err)
	}
}

func BenchmarkRecord(b *testing.B) {
	for _, rows := range []int{1000, 1_000_000} {
		db := filled(b, rows)
		list := func(f *workerpb.AuditQuery) func() error {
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
			{"newest", list(&workerpb.AuditQuery{})},
			{"person", list(&workerpb.AuditQuery{Sender: "p7"})},
			{"search-all", list(&workerpb.AuditQuery{Search: "absent"})},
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

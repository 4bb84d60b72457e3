package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func opened(t *testing.T, dir string) *DB {
	t.Helper()
	db, err := Open(dir, Owner)
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func number(t *testing.T, db *DB, query string) (n int) {
	t.Helper()
	must(t, db.Read(func(tx *Tx) error { return tx.Row(query).Scan(&n) }))
	return n
}

func see(key string) func(*Tx) error {
	return func(tx *Tx) error {
		_, err := tx.FirstSight("bot", key)
		return err
	}
}

func TestFailedWriteSparesThoseThatShareItsCommit(t *testing.T) {
	db := opened(t, t.TempDir())
	failure := errors.New("no")
	var effects []int
	batch := make([]*job, 3)
	for i := range batch {
		batch[i] = &job{done: make(chan error, 1), apply: func(tx *Tx) error {
			tx.OnCommit(func() { effects = append(effects, i) })
			if err := see(fmt.Sprint(i))(tx); i != 1 {
				return err
			}
			return failure
		}}
	}
	db.commit(batch)
	if a, b, c := <-batch[0].done, <-batch[1].done, <-batch[2].done; a != nil || !errors.Is(b, failure) || c != nil {
		t.Errorf("results: %v, %v, %v", a, b, c)
	}
	if rows := number(t, db, "SELECT count(*) FROM seen"); rows != 2 || fmt.Sprint(effects) != "[0 2]" {
		t.Errorf("%d rows, effects %v", rows, effects)
	}
}

func TestSeveralOpenersNeitherFailNorLoseUpdates(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd ?#% name")
	var openers sync.WaitGroup
	for range 4 {
		openers.Go(func() {
			db, err := Open(dir, Owner)
			for i := 0; err == nil && i < 100; i++ {
				err = db.Write(func(tx *Tx) error {
					value, err := tx.State("bot", "tally")
					return errors.Join(err, tx.SetState("bot", "tally", append(value, '1')))
				})
			}
			if err != nil || db.Close() != nil {
				t.Error(err)
			}
		})
	}
	openers.Wait()
	if got := number(t, opened(t, dir), "SELECT length(value) FROM state"); got != 400 {
		t.Errorf("%d of 400 updates", got)
	}
	if info, err := os.Stat(filepath.Join(dir, FileName)); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("%v, %v", info, err)
	}
}

func TestFullStoreRefusesWritesAndRecovers(t *testing.T) {
	db := opened(t, t.TempDir())
	large := func(tx *Tx) error { return tx.SetState("bot", "large", make([]byte, 1<<20)) }
	number(t, db, "PRAGMA max_page_count = 100")
	if err := db.Write(large); err == nil || !strings.Contains(err.Error(), "free space") {
		t.Fatalf("got %v", err)
	}
	number(t, db, "PRAGMA max_page_count = 100000")
	must(t, db.Write(large))
	must(t, db.Check())
}

func TestOneSyncCoversAllEarlierCommits(t *testing.T) {
	db := opened(t, t.TempDir())
	db.syncArmed.Store(true) // Keeps the background sync out of the count.
	for i := range 10 {
		must(t, db.Write(see(fmt.Sprint(i))))
	}
	must(t, errors.Join(db.Sync(), db.Sync()))
	if db.syncs != 1 {
		t.Errorf("%d syncs", db.syncs)
	}
}

func TestDamageIsReportedAndNothingIsReplaced(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"emptied":     func([]byte) []byte { return []byte{} },
		"overwritten": func(b []byte) []byte { return []byte(strings.Repeat("x", len(b))) },
		"cut short":   func(b []byte) []byte { return b[:len(b)/2] },
		"a bad page":  func(b []byte) []byte { return append(b[:len(b)-2048], strings.Repeat("x", 2048)...) },
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, FileName)
		db, err := Open(dir, Owner)
		must(t, err)
		must(t, db.Close())
		content, err := os.ReadFile(path)
		must(t, err)
		content = damage(content)
		must(t, os.WriteFile(path, content, 0o600))
		db, err = Open(dir, Owner)
		if err == nil {
			err = errors.Join(db.Check(), db.Close())
		}
		if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: %v", name, err)
		}
		if kept, _ := os.ReadFile(path); string(kept) != string(content) {
			t.Errorf("%s: the file was changed", name)
		}
	}
}

func TestMigrationsApplyWholeAndANewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	db := opened(t, dir)
	current := len(migrations())
	steps := append(migrations(), "CREATE TABLE added (x)", "CREATE TABLE half (x); NOT SQL")
	if err := db.conn.migrate(current, steps); err == nil {
		t.Fatal("a broken step passed")
	}
	tables := number(t, db, "SELECT count(*) FROM sqlite_schema WHERE name IN ('added', 'half')")
	if format := number(t, db, "PRAGMA user_version"); format != current+1 || tables != 1 {
		t.Errorf("format %d, %d new tables", format, tables)
	}
	if _, err := Open(dir, Owner); err == nil || !strings.Contains(err.Error(), "upgrade Chanfleet") {
		t.Errorf("got %v", err)
	}
}

func TestKeysOfDifferentListsDiffer(t *testing.T) {
	keys := map[string]bool{}
	lists := [][]string{{"a", "b"}, {"a|b"}, {`a\`, "b"}, {`a\|b`}, {"a", "", "b"}, {"a|", "b"}}
	for _, list := range lists {
		keys[Key(list...)] = true
	}
	if len(keys) != len(lists) {
		t.Errorf("%v", keys)
	}
}

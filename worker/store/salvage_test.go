package store

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
)

func TestAStoreThatIsTakenAwayComesBackWhole(t *testing.T) {
	for name, damage := range map[string]func(file string) error{
		"home deleted": func(file string) error { return os.RemoveAll(filepath.Dir(file)) },
		"file deleted": os.Remove,
		"log deleted":  func(file string) error { return os.Remove(file + "-wal") },
		"log emptied":  func(file string) error { return os.Truncate(file+"-wal", 0) },
		"replaced": func(file string) error {
			return errors.Join(os.WriteFile(file+".other", []byte("a backup"), 0o600), os.Rename(file+".other", file))
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			db := opened(t, dir)
			must(t, errors.Join(db.Write(see("before")), db.Sync()))
			must(t, damage(filepath.Join(dir, FileName)))
			must(t, errors.Join(db.Write(see("after")), db.Sync()))
			// A second connection sees only what is on disk under the store's name.
			if got := number(t, opened(t, dir), "SELECT count(*) FROM seen"); got != 2 || db.Incident() == "" {
				t.Errorf("%d of 2 rows are on disk; the incident is %q", got, db.Incident())
			}
			if kept, _ := filepath.Glob(filepath.Join(dir, "*.replaced-*[0-9]")); (len(kept) == 1) != (name == "replaced") {
				t.Errorf("set aside: %q", kept)
			}
		})
	}
}

func TestAProperCheckpointIsNoIncident(t *testing.T) {
	dir := t.TempDir()
	db := opened(t, dir)
	must(t, errors.Join(db.Write(see("before")), db.Sync()))
	must(t, opened(t, dir).Read(func(tx *Tx) error { return tx.script("PRAGMA wal_checkpoint(TRUNCATE)") }))
	if must(t, errors.Join(db.Write(see("after")), db.Sync())); db.Incident() != "" {
		t.Error(db.Incident())
	}
}

func TestAWriteThatCanNeverSucceedIsNotRepeated(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	tries := 0
	err := opened(t, t.TempDir()).WriteRetrying(ctx, slog.New(slog.DiscardHandler), func(tx *Tx) error {
		if tries++; tries > 1 {
			cancel()
		}
		return tx.Exec("INSERT INTO seen VALUES (NULL, NULL, NULL)")
	})
	if err == nil || tries != 1 {
		t.Errorf("%d tries: %v", tries, err)
	}
}

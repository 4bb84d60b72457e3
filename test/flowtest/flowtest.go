// Package flowtest gives the tests of a flow's packages what they stand on.
package flowtest

import (
	"log/slog"
	"testing"

	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/internal/trail"
	"github.com/chanfleet/chanfleet/worker/crew"
	"github.com/chanfleet/chanfleet/worker/site"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Site returns the surroundings of a channel named "bot", on a new store.
func Site(t *testing.T) site.Site {
	t.Helper()
	dir, log, secrets := t.TempDir(), slog.New(slog.NewTextHandler(t.Output(), nil)), new(redact.Set)
	db, err := store.Open(dir, store.Owner)
	if err != nil {
		t.Fatal(err)
	}
	s := site.Site{Channel: "bot", DB: db, Crew: crew.New(), Log: log, Secrets: secrets, Trail: trail.NewWriter(dir, secrets, log)}
	t.Cleanup(func() {
		s.Crew.Stop()
		s.Trail.Flush()
		if err := db.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// Package flowtest gives the tests of a flow's packages what they stand on.
package flowtest

import (
	"log/slog"
	"testing"

	"github.com/chanfleet/chanfleet/internal/ipc"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/internal/trail"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Env returns the surroundings of a channel named "bot", on a new store.
func Env(t *testing.T) env.Env {
	t.Helper()
	dir, log, secrets := t.TempDir(), slog.New(slog.NewTextHandler(t.Output(), nil)), new(redact.Set)
	db, err := store.Open(dir, store.Owner)
	if err != nil {
		t.Fatal(err)
	}
	s := env.Env{Channel: "bot", DB: db, Routines: routines.New(), Log: log, Secrets: secrets, Trail: trail.NewWriter(dir, secrets, log)}
	t.Cleanup(func() {
		s.Routines.Stop()
		s.Trail.Flush()
		if err := db.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// Offline is a platform that never connects, so replies stay in the outbox.
type Offline struct{ chat.Adapter }

// Capabilities are none.
func (Offline) Capabilities() chat.Capabilities { return chat.Capabilities{} }

// Agents reaches a daemon's side of the bridge, until the test ends.
func Agents(t testing.TB, daemon agentpb.AgentsServer) agentpb.AgentsClient {
	t.Helper()
	conn, err := ipc.InProcess(agentpb.RegisterAgentsServer, daemon)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return agentpb.NewAgentsClient(conn)
}

// Package standalone is `channel start`: one workspace's worker and its agents in
// one process, with no HTTP, on the same lease and store as serve.
package standalone

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/internal/cli/local"
	"github.com/chanfleet/chanfleet/internal/idle"
	"github.com/chanfleet/chanfleet/internal/ipc"
	"github.com/chanfleet/chanfleet/internal/lease"
	"github.com/chanfleet/chanfleet/internal/pluginhost"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/worker"
	"github.com/chanfleet/chanfleet/worker/adapter"
	"github.com/chanfleet/chanfleet/worker/admin"
	"github.com/chanfleet/chanfleet/worker/store"
	"github.com/chanfleet/chanfleet/workspace"
	"github.com/chanfleet/chanfleet/workspace/agent"
)

// drainTime is how long running turns get after a signal.
const drainTime = 10 * time.Second

// Service is a group of channels to run.
type Service struct {
	Setup   *local.Setup
	Group   workspace.Group
	Log     *slog.Logger
	Secrets *redact.Set
}

// Run serves until ctx ends, and then lets the turns drain. It fails at once if no
// channel connects. It gives this process the environment that a worker has.
func (s Service) Run(ctx context.Context) error {
	w, names := s.Group.Workspace, s.Group.Names()
	sockets, err := pluginhost.NewSockets()
	if err != nil {
		return err
	}
	defer sockets.Remove()
	// Whoever finds the lease can connect, and waits until the worker is there to answer.
	listener, err := net.Listen("unix", sockets.Path("admin"))
	if err != nil {
		return err
	}
	defer listener.Close()
	held, err := lease.Acquire(s.Setup.Home, lease.Record{Owner: lease.Channel, Socket: sockets.Path("admin"), Channels: names, Workers: []lease.Worker{
		{WorkspaceID: w.ID, WorkspaceCwd: w.Root, Channels: names, PID: os.Getpid()},
	}})
	if err != nil {
		return err
	}
	defer held.Release()
	defer s.Setup.Registry.Close()
	if err := adopt(s.Group.Env); err != nil {
		return err
	}
	return local.WithStore(s.Setup.Home.State(w.Root), store.Owner, func(db *store.DB) error { return s.serve(ctx, db, listener) })
}

func adopt(env []string) (err error) {
	os.Clearenv()
	for name, value := range workspace.SplitEnv(env) {
		err = errors.Join(err, os.Setenv(name, value))
	}
	return err
}

func (s Service) serve(ctx context.Context, db *store.DB, listener net.Listener) (err error) {
	agents := s.Setup.Agents(s.Log, s.Secrets)
	defer func() { err = errors.Join(err, agents.Close()) }()
	if err := agents.Sweep(); err != nil {
		return fmt.Errorf("end what a killed service left running: %w", err)
	}
	agents.Warm(s.Group.Channels)

	conn, err := ipc.InProcess(agentpb.RegisterAgentsServer, agents.Bridge(s.Group.Channels))
	if err != nil {
		return err
	}
	defer conn.Close()
	w := worker.New(worker.Config{
		Home: s.Setup.Home, Root: s.Group.Workspace.Root, DB: db, Channels: s.Group.Channels, Adapters: adapter.For,
		Agents: agentpb.NewAgentsClient(conn), BootID: agents.BootID(), Log: s.Log, Secrets: s.Secrets, Host: &host{Service: s},
	})
	server := ipc.NewServer(nil)
	workerpb.RegisterAdminServer(server, admin.Service{
		Store:  func(_ store.Access, use func(*store.DB) error) error { return use(db) },
		Worker: func() *worker.Worker { return w }, Secrets: s.Secrets,
	})
	go server.Serve(listener) //nolint:errcheck // A command that cannot reach it says so.
	defer server.Stop()

	// The worker outlasts ctx, so that it delivers what the last turns answer.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer end()
	helpers.Go(func() { idle.Run(life) })

	helpers.Go(func() {
		defer end()
		select {
		case <-life.Done():
			return
		case <-ctx.Done():
		}
		s.Log.Info("shutting down")
		patience, cancel := context.WithTimeout(life, drainTime)
		defer cancel()
		w.Drain(patience)
		notice, cancel := context.WithTimeout(life, agent.InterruptTime)
		defer cancel()
		if agents.Interrupt(notice) {
			w.Drain(notice)
		}
	})
	return w.Run(life)
}

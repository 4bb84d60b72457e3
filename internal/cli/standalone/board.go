package standalone

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/worker"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const maxError = 512

// board is the worker's Host: it keeps what `channel status` shows.
type board struct {
	Service
	started time.Time

	mu       sync.Mutex
	phase    api.WorkerState
	adapters []api.Adapter
}

func newBoard(s Service) *board {
	b := &board{Service: s, started: time.Now().UTC(), phase: api.WorkerStarting}
	for _, name := range s.Group.Names() {
		b.adapters = append(b.adapters, api.Adapter{Name: name, State: api.AdapterStarting})
	}
	return b
}

func (*board) Connecting(string)  {}
func (*board) Publish(chat.Event) {}

func (b *board) Connected(_ context.Context, channel string, failure error) {
	b.Changed(channel, failure)
}

func (b *board) Changed(channel string, failure error) {
	now := api.Adapter{Name: channel, State: api.AdapterConnected}
	if failure != nil {
		now.State, now.Error = api.AdapterError, b.Secrets.Bounded(failure.Error(), maxError)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.adapters[slices.Index(b.Group.Names(), channel)] = now
}

// Ready goes on with some of the channels, as serve does; the others keep trying.
func (b *board) Ready() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	var failures []string
	for _, a := range b.adapters {
		if a.State == api.AdapterError {
			failures = append(failures, a.Name+": "+a.Error)
		}
	}
	if len(failures) == len(b.adapters) {
		return errors.New("no channel could connect; `channel doctor` helps to find the cause\n" + strings.Join(failures, "\n"))
	}
	for _, failure := range failures {
		b.Log.Warn("a channel is not connected, and keeps trying", "error", failure)
	}
	b.phase = api.WorkerRunning
	b.Log.Info("running; Ctrl-C or `channel stop` ends it", "channels", strings.Join(b.Group.Names(), ","), "workspace", b.Group.Workspace.Root)
	return nil
}

// answer writes the state down each time that State asks for it.
func (b *board) answer(ctx context.Context, w *worker.Worker) {
	asked := make(chan os.Signal, 1)
	signal.Notify(asked, askState)
	defer signal.Stop(asked)
	path := stateFile(b.Setup.Home)
	defer os.Remove(path)
	for {
		select {
		case <-ctx.Done():
			return
		case <-asked:
		}
		depths, _ := w.Depths() // Without them, status shows no queue.
		data, err := json.Marshal(b.state(depths))
		if err == nil {
			err = renameio.WriteFile(path, data, 0o600)
		}
		if err != nil {
			b.Log.Warn("`channel status` cannot be answered", "error", err)
		}
	}
}

func (b *board) state(depths []worker.Depth) api.State {
	b.mu.Lock()
	defer b.mu.Unlock()
	w := api.Worker{
		Enabled: true, State: b.phase, RequestedChannels: b.Group.Names(), Adapters: slices.Clone(b.adapters),
		PID: os.Getpid(), StartedAt: b.started, WorkspaceID: b.Group.Workspace.ID, WorkspaceCwd: b.Group.Workspace.Root, Primary: true,
	}
	for i, d := range depths {
		w.Adapters[i].Queue = &api.Queue{Running: d.Running, Queued: d.Queued, Outbox: d.Outbox, Held: d.Held}
	}
	for _, a := range w.Adapters {
		if a.State == api.AdapterConnected {
			w.Channels = append(w.Channels, a.Name)
		}
	}
	selection := &api.Selection{Mode: api.SelectNames, Names: w.RequestedChannels}
	return api.State{Enabled: true, Selection: selection, Transition: api.Idle, Workers: api.List[api.Worker]{w}}
}

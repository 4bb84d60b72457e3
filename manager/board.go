package manager

import (
	"context"
	"sync"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/workspace"
)

// eventBacklog is how far a listener may fall behind.
const eventBacklog = 1024

// view is the fleet as the lane last showed it. Nothing in it is changed later.
type view struct {
	selection, pending *api.Selection
	groups             []workspace.Group
	transition         api.Transition
	slots              []slot
	restarts           map[string]int
	problems           []api.SettingsProblem
	waiting            []api.WaitingEdit
	snapshot           *workspace.Snapshot
	// files are those to watch.
	files []string
}

func (v view) state() api.State {
	state := api.State{
		Enabled: v.selection != nil, Selection: v.selection, PendingSelection: v.pending, Transition: v.transition,
		SettingsProblems: v.problems, WaitingEdits: v.waiting,
	}
	for _, slot := range v.slots {
		state.Workers = append(state.Workers, slot.describe())
	}
	return state
}

// slot returns the zero slot for a workspace that has none.
func (v view) slot(root string) slot {
	for _, slot := range v.slots {
		if slot.root() == root {
			return slot
		}
	}
	return slot{}
}

func (v view) channel(name string) (config.Channel, bool) {
	for _, group := range v.groups {
		for i := range group.Channels {
			if group.Channels[i].Name == name {
				return group.Channels[i], true
			}
		}
	}
	return config.Channel{}, false
}

func (v view) agentEnv(root string) []string {
	for _, slot := range v.slots {
		if env, ok := slot.group.AgentEnv[root]; ok {
			return env
		}
	}
	for _, group := range v.groups { // Between a stop and a start, a group has no slot.
		if env, ok := group.AgentEnv[root]; ok {
			return env
		}
	}
	return v.snapshot.AgentEnv(root)
}

// board is where the lane and the workers post news, and readers find it.
type board struct {
	mu        sync.Mutex
	current   view
	change    chan struct{}
	listeners map[chan []byte]struct{}
}

func newBoard() *board {
	return &board{current: view{transition: api.Idle}, change: make(chan struct{}), listeners: map[chan []byte]struct{}{}}
}

func (b *board) view() view {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.current
}

func (b *board) show(v view) {
	b.mu.Lock()
	b.current = v
	b.tuneLocked()
	b.mu.Unlock()
	b.ring()
}

func (b *board) changed() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.change
}

func (b *board) ring() {
	b.mu.Lock()
	defer b.mu.Unlock()
	close(b.change)
	b.change = make(chan struct{})
}

func (b *board) listen(ctx context.Context) <-chan []byte {
	events := make(chan []byte, eventBacklog)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.listeners[events] = struct{}{}
	b.tuneLocked()
	context.AfterFunc(ctx, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.dropLocked(events)
	})
	return events
}

func (b *board) emit(event []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for events := range b.listeners {
		select {
		case events <- event:
		default:
			b.dropLocked(events)
		}
	}
}

func (b *board) dropLocked(events chan []byte) {
	if _, ok := b.listeners[events]; ok {
		delete(b.listeners, events)
		close(events)
		b.tuneLocked()
	}
}

// tuneLocked has the workers report events only while someone listens.
func (b *board) tuneLocked() {
	for _, slot := range b.current.slots {
		if slot.worker != nil {
			slot.worker.Watch(len(b.listeners) > 0)
		}
	}
}

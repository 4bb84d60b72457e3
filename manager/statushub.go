package manager

import (
	"context"
	"sync"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/manager/fleetstate"
	"github.com/chanfleet/chanfleet/workspace"
)

// eventBacklog is how far a listener may fall behind.
const eventBacklog = 1024

// view is the fleet as the lane last showed it. Nothing in it is changed later.
type view struct {
	selection, pending *fleetstate.Selection
	groups             []workspace.Group
	transition         fleetstate.Transition
	slots              []slot
	restarts           map[string]int
	problems           []fleetstate.SettingsProblem
	waiting            []fleetstate.WaitingEdit
	snapshot           *workspace.Snapshot
	// files are those to watch.
	files []string
}

func (v view) state() fleetstate.State {
	state := fleetstate.State{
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

// statusHub is where the lane and the workers post news, and readers find it.
type statusHub struct {
	mu        sync.Mutex
	current   view
	changed   routines.Signal
	listeners map[chan []byte]struct{}
}

func newStatusHub() *statusHub {
	return &statusHub{current: view{transition: fleetstate.Idle}, listeners: map[chan []byte]struct{}{}}
}

func (h *statusHub) view() view {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.current
}

func (h *statusHub) show(v view) {
	h.mu.Lock()
	h.current = v
	h.updateWatchLocked()
	h.mu.Unlock()
	h.changed.Notify()
}

func (h *statusHub) listen(ctx context.Context) <-chan []byte {
	events := make(chan []byte, eventBacklog)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.listeners[events] = struct{}{}
	h.updateWatchLocked()
	context.AfterFunc(ctx, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.dropLocked(events)
	})
	return events
}

func (h *statusHub) emit(event []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for events := range h.listeners {
		select {
		case events <- event:
		default:
			h.dropLocked(events)
		}
	}
}

func (h *statusHub) dropLocked(events chan []byte) {
	if _, ok := h.listeners[events]; ok {
		delete(h.listeners, events)
		close(events)
		h.updateWatchLocked()
	}
}

// updateWatchLocked has the workers report events only while someone listens.
func (h *statusHub) updateWatchLocked() {
	for _, slot := range h.current.slots {
		if slot.worker != nil {
			slot.worker.Watch(len(h.listeners) > 0)
		}
	}
}

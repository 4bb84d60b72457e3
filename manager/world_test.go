package manager_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/chanfleet/chanfleet/internal/child"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/ipc"
	"github.com/chanfleet/chanfleet/internal/lease"
	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/supervisor"
	"github.com/chanfleet/chanfleet/workspace/agent"
)

// world stands in for the processes, the platforms and the agents. It notes each
// breach of the fleet's rules as it happens.
type world struct {
	home home.Home

	mu       sync.Mutex
	alive    []*worker
	pids     int
	breaches []string
	journal  []string
	retained []string
	// outage fails every connect for a passing reason.
	outage bool
	// hideExits keeps stopped workers alive, except the first spared ones.
	hideExits bool
	spared    int
	// gate, unless nil, holds each start until it gets a value.
	gate chan struct{}
}

func (w *world) with(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *world) workers() []*worker {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.alive)
}

func (w *world) note(entry string) { w.with(func() { w.journal = append(w.journal, entry) }) }

func (w *world) leased() (held bool) {
	w.with(func() { _, held, _ = lease.Inspect(w.home) }) // In turn, so that none waits on the fake clock.
	return held
}

func (w *world) BootID() string                               { return "boot" }
func (w *world) Bridge([]config.Channel) agentpb.AgentsServer { return nil }
func (w *world) Turns() []agent.TurnInfo                      { return nil }
func (w *world) Warm([]config.Channel)                        {}
func (w *world) Retain(channels []config.Channel)             { w.with(func() { w.retained = names(channels) }) }

func (w *world) Interrupt(context.Context) bool { return false }

func (w *world) Drain(context.Context) error {
	w.note("drain agents")
	return nil
}

func names(channels []config.Channel) (all []string) {
	for _, channel := range channels {
		all = append(all, channel.Name)
	}
	return all
}

// worker connects each channel unless its secret says that it is revoked.
type worker struct {
	world *world
	spec  supervisor.Spec
	done  chan struct{}

	status   supervisor.Status
	watching bool
}

func (w *world) newWorker(spec supervisor.Spec) manager.Worker {
	return &worker{world: w, spec: spec, done: make(chan struct{})}
}

func (w *worker) Dial(context.Context) error {
	w.world.with(func() {
		for _, other := range w.world.alive {
			shared := slices.ContainsFunc(names(w.spec.Channels), func(name string) bool { return slices.Contains(names(other.spec.Channels), name) })
			if other.spec.Dir == w.spec.Dir || shared {
				w.world.breaches = append(w.world.breaches, fmt.Sprintf("a worker began in %s beside one in %s", w.spec.Dir, other.spec.Dir))
			}
		}
		w.world.pids++
		w.status.PID, w.world.alive = w.world.pids, append(w.world.alive, w)
	})
	return nil
}

func (w *worker) Start(ctx context.Context) error {
	_ = w.Dial(ctx)
	w.checkLease()
	w.world.note(fmt.Sprint("start ", names(w.spec.Channels)))
	var gate chan struct{}
	if w.world.with(func() { gate = w.world.gate }); gate != nil {
		select {
		case <-gate:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	w.world.with(func() {
		for _, channel := range w.spec.Channels {
			adapter := supervisor.Adapter{Channel: channel.Name, State: workerpb.AdapterState_ADAPTER_STATE_CONNECTED}
			if refused := slices.Contains(channel.Secrets, revoked); refused || w.world.outage {
				adapter.State, adapter.Message, adapter.Passing = workerpb.AdapterState_ADAPTER_STATE_ERROR, "no answer", !refused
				w.status.Failures = append(w.status.Failures, adapter)
			}
			w.status.Adapters = append(w.status.Adapters, adapter)
		}
	})
	return nil
}

func (w *worker) checkLease() {
	if len(w.spec.Channels) > 0 && !w.world.leased() {
		w.world.with(func() { w.world.breaches = append(w.world.breaches, "a worker lived without the lease in "+w.spec.Dir) })
	}
}

func (w *worker) Stop() error {
	if w.Status().Exit != nil {
		return nil
	}
	w.world.note(fmt.Sprint("stop ", names(w.spec.Channels)))
	var hidden bool
	if w.world.with(func() { hidden = w.world.hideExits && w.status.PID > w.world.spared }); hidden {
		return child.ErrUnconfirmed
	}
	w.die()
	return nil
}

func (w *worker) die() {
	w.checkLease()
	w.world.with(func() {
		if w.status.Exit == nil {
			w.status.Exit = &supervisor.Exit{Signal: "SIGKILL", Reason: "killed"}
			w.world.alive = slices.DeleteFunc(w.world.alive, func(other *worker) bool { return other == w })
			close(w.done)
		}
	})
}

func (w *worker) Status() (status supervisor.Status) {
	w.world.with(func() { status = w.status })
	return status
}

func (w *worker) watched() (on bool) {
	w.world.with(func() { on = w.watching })
	return on
}

func (w *worker) Done() <-chan struct{} { return w.done }
func (w *worker) Watch(on bool)         { w.world.with(func() { w.watching = on }) }
func (w *worker) Client() ipc.Worker    { return client{worker: w} }

type client struct {
	ipc.Worker
	worker *worker
}

// Drain acts as if a turn never ended.
func (c client) Drain(ctx context.Context, _ *emptypb.Empty, _ ...grpc.CallOption) (*emptypb.Empty, error) {
	c.worker.world.note("drain worker")
	select {
	case <-ctx.Done():
		return nil, errors.New("still busy")
	case <-c.worker.done:
		return nil, errors.New("connection lost")
	}
}

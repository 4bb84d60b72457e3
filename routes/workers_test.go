package routes

import (
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/chanfleet/chanfleet/internal/ipc"
	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/supervisor"
)

// workers stands in for the worker processes, and answers their calls as told.
type workers struct {
	mu      sync.Mutex
	spawned []*worker
	socket  string
	calls   []proto.Message
	// answer returns a call's reply. Without it, each reply is empty.
	answer func(method string, request proto.Message) (proto.Message, error)
}

func (ws *workers) spawn(spec supervisor.Spec) manager.Worker {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w := &worker{workers: ws, spec: spec, done: make(chan struct{})}
	w.status = supervisor.Status{PID: 1000 + len(ws.spawned), StartedAt: time.Now(), HTTPSocket: ws.socket}
	for _, channel := range spec.Channels {
		adapter := supervisor.Adapter{Channel: channel.Name, State: workerpb.AdapterState_ADAPTER_STATE_CONNECTED}
		if channel.Name == "revoked" {
			adapter.State, adapter.Message = workerpb.AdapterState_ADAPTER_STATE_ERROR, "the token was refused"
			w.status.Failures = append(w.status.Failures, adapter)
		}
		w.status.Adapters = append(w.status.Adapters, adapter)
	}
	ws.spawned = append(ws.spawned, w)
	return w
}

func (ws *workers) latest() *worker {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return ws.spawned[len(ws.spawned)-1]
}

func (ws *workers) on(answer func(method string, request proto.Message) (proto.Message, error)) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.answer = answer
}

// reply answers one method, and leaves the others empty.
func (ws *workers) reply(method string, reply proto.Message, err error) {
	ws.on(func(called string, _ proto.Message) (proto.Message, error) {
		if called != method {
			return nil, nil
		}
		return reply, err
	})
}

// requests lists the calls so far that had an argument.
func (ws *workers) requests() []proto.Message {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return slices.Clone(ws.calls)
}

type worker struct {
	grpc.ClientConnInterface
	workers *workers
	spec    supervisor.Spec
	status  supervisor.Status
	done    chan struct{}
	once    sync.Once
}

func (w *worker) Dial(context.Context) error  { return nil }
func (w *worker) Start(context.Context) error { return nil }
func (w *worker) Watch(bool)                  {}
func (w *worker) Done() <-chan struct{}       { return w.done }
func (w *worker) Client() ipc.Worker          { return ipc.NewWorker(w) }

func (w *worker) Stop() error {
	w.once.Do(func() { close(w.done) })
	return nil
}

func (w *worker) Status() supervisor.Status {
	now := w.status
	if routines.Closed(w.done) {
		now.Exit = &supervisor.Exit{Code: 1, Reason: "the worker exited with code 1"}
	}
	return now
}

// Invoke takes the calls of Client. As gRPC does, it refuses what cannot be encoded.
func (w *worker) Invoke(_ context.Context, method string, args, out any, _ ...grpc.CallOption) error {
	request := args.(proto.Message)
	if _, err := proto.Marshal(request); err != nil {
		return status.Error(codes.Internal, err.Error())
	}
	w.workers.mu.Lock()
	if _, empty := request.(*emptypb.Empty); !empty {
		w.workers.calls = append(w.workers.calls, request)
	}
	answer := w.workers.answer
	w.workers.mu.Unlock()
	if answer == nil {
		return nil
	}
	reply, err := answer(method, request)
	if reply != nil {
		proto.Merge(out.(proto.Message), reply)
	}
	return err
}

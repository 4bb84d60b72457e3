package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"syscall"
	"time"
	"unicode/utf8"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/chanfleet/chanfleet/internal/ipc"
	"github.com/chanfleet/chanfleet/internal/program"
	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/proto/workerpb"
)

var errBrokeOff = errors.New("the worker broke off its startup")

type stream = workerpb.Worker_SuperviseClient

// Start dials the worker and has it connect its adapters. It returns nil once all
// have been tried; Status says how each fared. ctx bounds only the startup.
func (w *Worker) Start(ctx context.Context) error {
	if err := w.Dial(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	deadline := time.AfterFunc(w.config.Timeouts.Startup, func() { cancel(w.timedOut("get on with its startup")) })
	defer deadline.Stop()

	// The stream outlives ctx, and ends with the process.
	life, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	spare := context.AfterFunc(ctx, hangUp)
	s, err := w.open(life)
	if err == nil {
		err = w.awaitReady(s, deadline)
	}
	if !spare() {
		return context.Cause(ctx)
	}
	if err != nil {
		hangUp()
		if errors.Is(err, errBrokeOff) {
			return w.explain(ctx, err)
		}
		return err
	}
	go func() {
		defer hangUp()
		w.follow(s)
	}()
	go w.passWatch(s)
	return nil
}

// open checks the worker's version, offers the bridge and sends the settings.
func (w *Worker) open(ctx context.Context) (stream, error) {
	channels, err := json.Marshal(w.spec.Channels)
	if err != nil {
		return nil, fmt.Errorf("encode the settings: %w", err)
	}
	s, err := w.client.Supervise(ctx)
	if err != nil {
		return nil, w.brokeOff(err)
	}
	first, err := s.Recv()
	if err != nil {
		return nil, w.brokeOff(err)
	}
	if theirs := first.GetHello().GetVersion(); theirs != w.config.Version {
		return nil, fmt.Errorf("%s is version %q and serve is %q: %s, then run `channel restart`",
			w.executable, w.config.plain(theirs, maxCode), w.config.Version, program.Reinstall)
	}
	broker, err := w.serveBridge()
	if err != nil {
		return nil, err
	}
	// If a send fails, the next receive says why.
	_ = s.Send(&workerpb.Order{Kind: &workerpb.Order_Start{Start: &workerpb.Start{
		Channels:    channels,
		BootId:      w.spec.BootID,
		BrokerId:    broker,
		HeartbeatMs: w.config.Timeouts.Heartbeat.Milliseconds(),
		Watch:       w.watching(),
		LogFormat:   string(w.config.LogFormat),
		LogLevel:    int32(w.config.LogLevel),
		Secrets:     slices.DeleteFunc(w.config.Secrets.Lasting(), func(s string) bool { return !utf8.ValidString(s) }), // Protobuf would refuse the order.
	}}})
	return s, nil
}

// serveBridge serves until the process has exited. The broker forgets an offer
// after five seconds, so this comes right before the order that has it dialled.
func (w *Worker) serveBridge() (uint32, error) {
	id := w.client.Broker.NextId()
	listener, err := w.client.Broker.Accept(id)
	if err != nil {
		return 0, w.brokeOff(err)
	}
	server := ipc.NewServer(nil)
	agentpb.RegisterAgentsServer(server, w.spec.Bridge)
	go func() { _ = server.Serve(listener) }() // A worker that cannot reach it fails visibly.
	go func() {
		<-w.done
		server.Stop()
	}()
	return id, nil
}

func (w *Worker) brokeOff(err error) error {
	return fmt.Errorf("%w: %s", errBrokeOff, w.config.plain(status.Convert(err).Message(), maxMessage))
}

func (w *Worker) awaitReady(s stream, deadline *time.Timer) error {
	for {
		report, err := s.Recv()
		if err != nil {
			return w.brokeOff(err)
		}
		if ready := report.GetReady(); ready != nil {
			w.update(func(s *Status) { s.HTTPSocket = ready.GetHttpSocket() })
			return nil
		}
		w.take(report)
		if report.GetAdapter() == nil {
			continue
		}
		deadline.Reset(w.config.Timeouts.Startup)
		if adapter := w.adapterOf(report); adapter.State == workerpb.AdapterState_ADAPTER_STATE_ERROR {
			adapter.Channel = w.config.plain(adapter.Channel, maxChannel)
			w.update(func(s *Status) { s.noteFailure(adapter) })
			_ = s.Send(&workerpb.Order{Kind: &workerpb.Order_Ack{Ack: &emptypb.Empty{}}}) // As in open.
		}
	}
}

// follow reads reports until the process ends.
func (w *Worker) follow(s stream) {
	var quiet atomic.Int32
	go w.watchdog(&quiet)
	for report, err := s.Recv(); err == nil; report, err = s.Recv() {
		quiet.Store(0)
		w.take(report)
	}
	<-w.done // A worker that hangs up and stays is as silent as a frozen one.
}

// watchdog kills a worker that falls silent. It counts its own ticks and not the
// clock's time, so a pause that stopped the daemon too, as a laptop's sleep does,
// counts as one tick however long it was.
func (w *Worker) watchdog(quiet *atomic.Int32) {
	const ticksPerSilence = 9
	silence := w.config.Timeouts.Silence
	for ticks := time.Tick(silence / ticksPerSilence); quiet.Add(1) <= ticksPerSilence+1; {
		select {
		case <-ticks:
		case <-w.done:
			return
		}
	}
	w.update(func(s *Status) {
		s.StaleAt = time.Now()
		w.killedFor = fmt.Sprintf("the worker was killed after %s without a heartbeat", silence)
	})
	w.process.Signal(syscall.SIGKILL)
}

func (w *Worker) take(report *workerpb.Report) {
	switch kind := report.GetKind().(type) {
	case *workerpb.Report_Adapter:
		adapter := w.adapterOf(report)
		w.update(func(s *Status) { s.note(adapter) })
	case *workerpb.Report_Heartbeat:
		w.mu.Lock()
		w.status.LastHeartbeat = time.Now()
		w.mu.Unlock()
	case *workerpb.Report_Event:
		w.spec.OnEvent(kind.Event)
	}
}

// adapterOf does not rely on the worker, whose list of secrets may be older.
func (w *Worker) adapterOf(report *workerpb.Report) Adapter {
	adapter := report.GetAdapter()
	return Adapter{
		Channel: adapter.GetChannel(),
		State:   adapter.GetState(),
		Code:    w.config.plain(adapter.GetCode(), maxCode),
		Message: w.config.plain(adapter.GetMessage(), maxMessage),
		Passing: adapter.GetPassing(),
	}
}

// Watch turns the reporting of lifecycle events on or off. It never blocks, and
// may come before Start.
func (w *Worker) Watch(on bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watch == on {
		return
	}
	w.watch = on
	routines.Wake(w.watchChanged)
}

func (w *Worker) watching() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.watch
}

// passWatch is the stream's only sender after startup.
func (w *Worker) passWatch(s stream) {
	for {
		select {
		case <-w.watchChanged:
			_ = s.Send(&workerpb.Order{Kind: &workerpb.Order_Watch{Watch: w.watching()}}) // follow sees a broken stream.
		case <-w.done:
			return
		}
	}
}

package rpc

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/ipc"
	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/internal/version"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/worker"
	"github.com/chanfleet/chanfleet/worker/adapter"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/reconnect"
)

// maxCode bounds a reported failure's code, in code points.
const maxCode = 64

// maxEvents may wait for the supervisor; a turn never does.
const maxEvents = 4096

// Supervise implements workerpb.WorkerServer. The process ends with it.
func (s *service) Supervise(stream workerpb.Worker_SuperviseServer) error {
	s.supervising.Lock()
	defer s.supervising.Unlock()
	defer s.end()
	if s.life.Err() != nil {
		return nil
	}
	h := &host{service: s, stream: stream, acks: make(chan struct{}, 1), events: make(chan *chat.Event, maxEvents)}
	s.failure = h.supervise()
	return s.Translate(s.failure)
}

// host is worker.Host over the Supervise stream.
type host struct {
	*service
	stream   workerpb.Worker_SuperviseServer
	sendMu   sync.Mutex
	acks     chan struct{}
	watching atomic.Bool
	events   chan *chat.Event
	pages    *pages
}

func (h *host) supervise() error {
	h.send(&workerpb.Report{Kind: &workerpb.Report_Hello{Hello: &workerpb.Hello{Version: version.String()}}})
	order, err := h.stream.Recv()
	if err != nil {
		return err
	}
	start := order.GetStart()
	h.secrets.Add(start.GetSecrets()...)
	h.watching.Store(start.GetWatch())
	var channels []config.Channel
	if err := json.Unmarshal(start.GetChannels(), &channels); err != nil {
		return fmt.Errorf("read the settings: %w", err)
	}
	conn, err := ipc.DialDaemon(h.broker, start.GetBrokerId())
	if err != nil {
		return fmt.Errorf("reach the daemon: %w", err)
	}
	defer conn.Close()
	conn.Connect() // Beside the first adapter's connect, rather than after it.
	db, err := h.store()
	if err != nil {
		return err
	}
	w := worker.New(worker.Config{
		Home: h.home, Root: h.root, DB: db, Channels: channels, Adapters: adapter.For,
		Agents: agentpb.NewAgentsClient(conn), BootID: start.GetBootId(), Log: h.logger(start), Secrets: &h.secrets, Host: h,
	})
	h.worker.Store(w)
	h.pages = newPages(w, channels)
	defer h.pages.close()

	go h.readOrders()
	go h.sendReports(time.Duration(start.GetHeartbeatMs()) * time.Millisecond)
	return w.Run(h.life)
}

func (h *host) logger(start *workerpb.Start) *slog.Logger {
	out, options := h.secrets.Writer(os.Stderr), &slog.HandlerOptions{Level: slog.Level(start.GetLogLevel())}
	if start.GetLogFormat() == "json" {
		return slog.New(slog.NewJSONHandler(out, options))
	}
	return slog.New(slog.NewTextHandler(out, options))
}

func (h *host) readOrders() {
	defer h.end()
	for {
		order, err := h.stream.Recv()
		if err != nil {
			return
		}
		if order.GetAck() == nil {
			h.watching.Store(order.GetWatch())
			continue
		}
		routines.Wake(h.acks)
	}
}

func (h *host) sendReports(heartbeat time.Duration) {
	for beats := time.Tick(heartbeat); ; {
		select {
		case <-beats:
			h.send(&workerpb.Report{Kind: &workerpb.Report_Heartbeat{Heartbeat: &emptypb.Empty{}}})
		case event := <-h.events:
			if encoded, err := json.Marshal(event); err == nil {
				h.send(&workerpb.Report{Kind: &workerpb.Report_Event{Event: []byte(h.secrets.String(string(encoded)))}})
			}
		case <-h.life.Done():
			return
		}
	}
}

// send ignores failure: readOrders notices a broken stream, and ends the process.
func (h *host) send(report *workerpb.Report) {
	h.sendMu.Lock()
	defer h.sendMu.Unlock()
	_ = h.stream.Send(report)
}

func (h *host) sendAdapter(state *workerpb.Adapter) {
	h.send(&workerpb.Report{Kind: &workerpb.Report_Adapter{Adapter: state}})
}

func (h *host) Connecting(channel string) { h.sendAdapter(&workerpb.Adapter{Channel: channel}) }

func (h *host) Connected(ctx context.Context, channel string, failure error) {
	if h.Changed(channel, failure); failure != nil {
		select {
		case <-h.acks:
		case <-ctx.Done():
		}
	}
}

func (h *host) Changed(channel string, failure error) {
	h.sendAdapter(h.adapterState(channel, failure))
}

func (s *service) adapterState(channel string, failure error) *workerpb.Adapter {
	state := &workerpb.Adapter{Channel: channel, State: workerpb.AdapterState_ADAPTER_STATE_CONNECTED}
	if failure != nil {
		state.State, state.Passing = workerpb.AdapterState_ADAPTER_STATE_ERROR, reconnect.Passing(failure)
		state.Code = s.secrets.Bounded(chat.Classify(failure).Code, maxCode)
		state.Message = s.secrets.Bounded(failure.Error(), ipc.MaxErrorLength)
	}
	return state
}

func (h *host) Ready() error {
	socket, err := h.pages.listen()
	if err == nil {
		h.send(&workerpb.Report{Kind: &workerpb.Report_Ready{Ready: &workerpb.Ready{HttpSocket: socket}}})
	}
	return err
}

func (h *host) Publish(event chat.Event) {
	if !h.watching.Load() {
		return
	}
	select {
	case h.events <- new(event):
	default:
	}
}

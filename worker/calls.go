package worker

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/chanfleet/chanfleet/internal/ipc"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/feature/webhook"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Why a message that nobody in the chat asked for is not taken.
var (
	ErrNotRunning  = errors.New("the channel is not connected; `channel status` shows why")
	ErrUnreachable = errors.New("this platform cannot send to that target unprompted")
	ErrBacklog     = errors.New("too many replies wait for that chat; `channel outbox` lists them")
	ErrRefused     = errors.New("the platform refused the message")
	ErrBlank       = errors.New("the text has nothing to show")
)

func (w *Worker) find(name string) *live {
	for _, c := range w.channels {
		if c.settings.Name == name {
			return c.live.Load()
		}
	}
	return nil
}

// pushable finds a channel that can write to the target unprompted.
func (w *Worker) pushable(channel string, to chat.Target) (*live, error) {
	switch c := w.find(channel); {
	case c == nil:
		return nil, ErrNotRunning
	case !c.adapter.Capabilities().CanPush(to):
		return nil, ErrUnreachable
	case c.flow.Outbox.Full(c.flow.Aliases.First(to.Chat)):
		return nil, ErrBacklog
	default:
		return c, nil
	}
}

// SubmitWebhook returns once the task is on disk.
func (w *Worker) SubmitWebhook(channel string, task webhook.Task) error {
	c, err := w.pushable(channel, task.To)
	if err != nil {
		return err
	}
	task.To.Chat = c.flow.Aliases.First(task.To.Chat)
	return c.flow.Webhooks.Submit(task)
}

// Notify stores a message, and waits for the first try to send it.
func (w *Worker) Notify(ctx context.Context, channel string, to chat.Target, text string) (id int64, delivered bool, err error) {
	c, err := w.pushable(channel, to)
	if err != nil {
		return 0, false, err
	}
	to.Chat = c.flow.Aliases.First(to.Chat)
	reply := c.flow.Outbox.Render(outbox.Message{To: to, Text: text, Verbatim: true})
	if reply.Empty() {
		return 0, false, ErrBlank
	}
	if err := w.config.DB.Write(func(tx *store.Tx) error { return c.flow.Outbox.Post(tx, reply) }); err != nil {
		return 0, false, err
	}
	switch err := reply.Outcome(ctx); {
	case err == nil:
		return reply.ID(), true, nil
	case errors.Is(err, outbox.ErrWaiting):
		return reply.ID(), false, w.config.DB.Sync()
	default:
		return 0, false, fmt.Errorf("%w: %w", ErrRefused, err)
	}
}

// Outbox returns a running channel's outbox, or nil.
func (w *Worker) Outbox(channel string) *outbox.Outbox {
	if c := w.find(channel); c != nil {
		return c.flow.Outbox
	}
	return nil
}

// Handler returns the routes of a running channel's adapter, or nil.
func (w *Worker) Handler(channel string) http.Handler {
	if c := w.find(channel); c != nil {
		handler, _ := c.adapter.(http.Handler)
		return handler
	}
	return nil
}

// Status says how each channel is doing, and how much it has to do.
func (w *Worker) Status() (*workerpb.WorkerStatus, error) {
	status := &workerpb.WorkerStatus{}
	for _, c := range w.channels {
		var running, queued, undelivered, held int
		if live := c.live.Load(); live != nil {
			running, queued = live.flow.Turns.Count(func(*turn.Request) bool { return true })
		}
		err := w.config.DB.Read(func(tx *store.Tx) (err error) {
			undelivered, held, err = outbox.Depth(tx, c.settings.Name)
			return err
		})
		if err != nil {
			return nil, err
		}
		own := &workerpb.ChannelStatus{
			Channel: c.settings.Name, Running: int32(running), Queued: int32(queued), Outbox: int32(undelivered), Held: int32(held),
		}
		if failure := c.failure.Load(); failure != nil && *failure != nil {
			own.State, own.Error = workerpb.AdapterState_ADAPTER_STATE_ERROR, w.config.Secrets.Bounded((*failure).Error(), ipc.MaxErrorLength)
		} else if failure != nil {
			own.State = workerpb.AdapterState_ADAPTER_STATE_CONNECTED
		}
		status.Channels = append(status.Channels, own)
	}
	status.StoreIncident = w.config.DB.Incident()
	return status, nil
}

package routes

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"time"

	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/internal/sse"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// queueRefresh is how often an open state stream looks at the queues, whose
// changes nobody announces.
const queueRefresh = 2 * time.Second

// events streams the fleet's state and its channels' lifecycle events.
type events struct {
	fleet   *manager.Manager
	streams *sse.Streams
}

func (e events) mount(r router) {
	r.handle("GET /daemon/events/state", e.state)
	r.handle("GET /daemon/events/lifecycle", e.lifecycle)
}

// state sends whole states, so a slow reader skips some and never falls behind.
func (e events) state(w http.ResponseWriter, r *http.Request) error {
	var sent *api.State
	return e.streams.Serve(w, r, func(ctx context.Context) ([]sse.Frame, error) {
		for {
			changed := e.fleet.Changed()
			state := stateWithQueues(r.Context(), e.fleet)
			if !reflect.DeepEqual(sent, &state) {
				sent = &state
				return []sse.Frame{{Type: "state", Data: state}}, nil
			}
			select {
			case <-changed:
			case <-time.After(queueRefresh):
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
	})
}

func (e events) lifecycle(w http.ResponseWriter, r *http.Request) error {
	// Listening begins before the headers go out, so a reader misses nothing after them.
	return e.streams.Serve(w, r, lifecycleFrames(e.fleet.Events(r.Context())))
}

// lifecycleFrames takes the events that are waiting, or else waits for one.
func lifecycleFrames(feed <-chan []byte) sse.Source {
	return func(ctx context.Context) ([]sse.Frame, error) {
		var frames []sse.Frame
		for range max(1, len(feed)) {
			select {
			case <-ctx.Done():
				return frames, ctx.Err()
			case raw, open := <-feed:
				if !open {
					return frames, io.EOF
				}
				var event chat.Event
				if err := json.Unmarshal(raw, &event); err != nil {
					return frames, err
				}
				frames = append(frames, sse.Frame{Type: string(event.Type), Data: event})
			}
		}
		return frames, nil
	}
}

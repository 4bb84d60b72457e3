package plugin

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/proto/adapterpb"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	// maxEvents bounds the events that wait for a slow hook. Half of the room is
	// kept for those that begin and end a turn.
	maxEvents    = 2048
	eventTimeout = 5 * time.Second
)

// observer is a remote whose adapter has the lifecycle hook. Events go by a queue,
// so that no plugin can hold up a turn.
type observer struct {
	*remote

	mu    sync.Mutex
	queue []chat.Event
	// drained is closed when the queue's goroutine ends; nil if there is none.
	drained chan struct{}
}

func (o *observer) OnTaskLifecycle(event chat.Event) error {
	room := maxEvents
	if event.Type == chat.TextChunk || event.Type == chat.ToolCall {
		room /= 2
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.queue) >= room {
		return errors.New("the plugin's hook is too slow, so it misses an event")
	}
	o.queue = append(o.queue, event)
	if o.drained == nil {
		o.drained = make(chan struct{})
		go o.drain()
	}
	return nil
}

func (o *observer) drain() {
	for event, ok := o.next(); ok; event, ok = o.next() {
		if _, err := o.live(); err != nil {
			continue // The channel's status tells of that.
		}
		ctx, cancel := context.WithTimeout(context.Background(), eventTimeout)
		_, err := call(ctx, o.remote, adapterpb.AdapterClient.Observe, &adapterpb.Lifecycle{Event: encode(event)}, chat.Passing)
		cancel()
		if err != nil {
			o.config.Log.Warn("the plugin's lifecycle hook failed", "event", event.Type, "error", err)
		}
	}
}

func (o *observer) next() (event chat.Event, ok bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.queue) == 0 {
		close(o.drained)
		o.queue, o.drained = nil, nil
		return event, false
	}
	event, o.queue = o.queue[0], o.queue[1:]
	return event, true
}

// Close gives the last events a moment to arrive.
func (o *observer) Close() error {
	o.mu.Lock()
	drained := o.drained
	o.mu.Unlock()
	if drained != nil {
		select {
		case <-drained:
		case <-time.After(stopGrace):
		}
	}
	return o.remote.Close()
}

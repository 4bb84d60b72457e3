package transcript

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/chanfleet/chanfleet/proto/agentpb"
)

// messageSize is the size at which a message is full.
const messageSize = 1 << 20

// cursor is how much a reader has had.
type cursor struct{ text, events int }

// Read calls progress with the turn from its beginning, and returns nil after the
// call that had the result. The messages must not be changed.
func (t *Transcript) Read(ctx context.Context, progress func(*agentpb.Progress) error) error {
	var at cursor
	for {
		step, wake := t.next(&at)
		if step != nil {
			if err := progress(step); err != nil || step.GetResult() != nil {
				return err
			}
		}
		if wake == nil {
			continue
		}
		select {
		case <-wake:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// next returns the reader's next message, if there is one. Once the reader has
// caught up with a running turn, it also returns what to wait for.
func (t *Transcript) next(at *cursor) (*agentpb.Progress, <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var step *agentpb.Progress
	if t.published {
		if events := t.collectLocked(at); len(events) > 0 || t.result != nil {
			step = &agentpb.Progress{Events: events}
		}
		if *at != (cursor{len(t.text), len(t.events)}) {
			return step, nil
		}
		if t.result != nil {
			step.Result = t.result
			return step, nil
		}
	}
	if t.wake == nil {
		t.wake = make(chan struct{})
	}
	return step, t.wake
}

func (t *Transcript) collectLocked(at *cursor) []*agentpb.Event {
	var events []*agentpb.Event
	for size := 0; size < messageSize; {
		end := len(t.text)
		if at.events < len(t.events) {
			end = t.events[at.events].offset
		}
		switch {
		case at.text < end:
			end = runeStart(t.text, min(end, at.text+messageSize))
			events = append(events, &agentpb.Event{Kind: &agentpb.Event_Text{Text: string(t.text[at.text:end])}})
			size += end - at.text
			at.text = end
		case at.events < len(t.events):
			if event := t.events[at.events].event; event != nil {
				events = append(events, event)
				size += proto.Size(event)
			}
			at.events++
		default:
			return events
		}
	}
	return events
}

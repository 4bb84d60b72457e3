package routes

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/internal/sse"
	"github.com/chanfleet/chanfleet/workspace/agent"
	"github.com/chanfleet/chanfleet/workspace/agent/sessionlog"
)

func (s sessions) events(w http.ResponseWriter, r *http.Request, one *agent.Session) error {
	earliest, last := one.Log.Bounds()
	feed := sessionFeed{at: last}
	if header := r.Header.Get(api.HeaderLastEventID); header != "" {
		seen, err := strconv.ParseUint(header, 10, 63)
		if err != nil {
			return api.Errorf(api.CodeInvalidRequest, "%s must be the number of an event, or 0 for all", api.HeaderLastEventID)
		}
		feed = sessionFeed{at: seen, replaying: true}
		if epoch := r.Header.Get(api.HeaderEventEpoch); seen > last || epoch != "" && epoch != one.Log.Epoch() {
			feed.at, feed.first = earliest-1, []sse.Frame{resync(api.ResyncEpochReset, seen, earliest)}
		}
	}
	feed.session = one
	var err error
	if feed.log, err = one.Log.Subscribe(feed.at); err != nil {
		return err
	}
	defer feed.log.Close()
	w.Header().Set(api.HeaderEventEpoch, one.Log.Epoch())
	return s.streams.Serve(w, r, feed.next)
}

// sessionFeed is one reader's way through a session's events.
type sessionFeed struct {
	session   *agent.Session
	log       *sessionlog.Subscription
	at        uint64
	first     []sse.Frame
	replaying bool
}

func (f *sessionFeed) next(ctx context.Context) ([]sse.Frame, error) {
	select {
	case <-f.log.Ready():
	case <-ctx.Done():
		// What is left may be the news that the session has closed.
	}
	entries, open := f.log.Take()
	frames, events := f.first, wireEvents(f.session, entries)
	if len(entries) > 0 {
		if entries[0].ID > f.at+1 {
			frames = append(frames, resync(api.ResyncRingEvicted, f.at, entries[0].ID))
		}
		f.at = entries[len(entries)-1].ID
	}
	for _, event := range events {
		frames = append(frames, frame(event))
	}
	if f.replaying {
		frames = append(frames, notice(api.EventReplayComplete, api.ReplayComplete{LastEventID: int64(f.at), ReplayedCount: len(events)}))
	}
	f.first, f.replaying = nil, false
	if !open {
		return frames, io.EOF
	}
	return frames, nil
}

func wireEvents(one *agent.Session, entries []sessionlog.Entry) (events []api.Event) {
	for _, entry := range entries {
		if kind, data := one.Event(entry); kind != "" {
			events = append(events, api.Event{ID: int64(entry.ID), V: 1, Type: api.EventType(kind), PromptID: entry.Turn, Data: data})
		}
	}
	return events
}

func frame(event api.Event) sse.Frame {
	return sse.Frame{ID: event.ID, Type: string(event.Type), Data: event}
}

func resync(reason string, delivered, earliest uint64) sse.Frame {
	return notice(api.EventResyncRequired, api.Resync{Reason: reason, LastDeliveredID: int64(delivered), EarliestAvailableID: int64(earliest)})
}

// notice is a frame about the stream itself.
func notice[Data api.Resync | api.ReplayComplete](kind api.EventType, data Data) sse.Frame {
	encoded, _ := json.Marshal(data) //nolint:errchkjson // It holds only strings and integers.
	return frame(api.Event{V: 1, Type: kind, Data: encoded})
}

package web

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// heartbeat lets the page tell a quiet chat from a dead connection.
const heartbeat = 15 * time.Second

// events streams the messages after Last-Event-ID, and then every change. A slow
// reader costs no queue: it gets what it lacks whenever it is ready.
func (p *page) events(w http.ResponseWriter, r *http.Request, _ chat.Inbox) error {
	if err := p.transcript.load(r.Context()); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	reader := cursor{last: chat.MessageID(r.Header.Get("Last-Event-ID"))}
	for r.Context().Err() == nil {
		news := p.transcript.since(&reader)
		if news.work != nil {
			news.work.Overview = p.transcript.readOverview(r.Context())
		}
		if news.write(w) != nil || http.NewResponseController(w).Flush() != nil {
			break
		}

		select {
		case <-news.outdated:
		case <-time.After(heartbeat):
		case <-r.Context().Done():
		}
	}
	return nil
}

func (u update) write(w io.Writer) error {
	if u.reset {
		if err := writeEvent(w, "event: reset\nid:", struct{}{}); err != nil {
			return err
		}
	}
	for _, m := range u.edits {
		if err := writeEvent(w, "event: edit", m); err != nil {
			return err
		}
	}
	for _, m := range u.messages {
		if err := writeEvent(w, "event: message\nid: "+string(m.ID), m); err != nil {
			return err
		}
	}
	if u.work != nil {
		if err := writeEvent(w, "event: work", u.work); err != nil {
			return err
		}
	}
	return writeEvent(w, "event: live", u.live)
}

func writeEvent[T any](w io.Writer, head string, data T) error {
	encoded, err := json.Marshal(data)
	if err == nil {
		_, err = fmt.Fprintf(w, "%s\ndata: %s\n\n", head, encoded)
	}
	return err
}

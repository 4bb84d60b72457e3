package weixin

import (
	"fmt"
	"sync"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// recent has the text of the last messages in both directions, for quotes that
// come as a bare ID. It stays in memory, because it is filled before the gates.
type recent struct {
	mu    sync.Mutex
	texts [128]recentText
	next  int
}

type recentText struct {
	chat chat.ID
	id   chat.MessageID
	text string
}

func (r *recent) add(in chat.ID, id chat.MessageID, text string) {
	if id == "" {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.texts[r.next] = recentText{in, id, fmt.Sprintf("%.*s", maxText, text)}
	r.next = (r.next + 1) % len(r.texts)
}

func (r *recent) find(in chat.ID, id chat.MessageID) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, known := range &r.texts {
		if known.chat == in && known.id == id {
			return known.text
		}
	}
	return ""
}

package weixin

import (
	"fmt"
	"sync"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// recent has the last messages in both directions, for quotes that come as a bare ID.
// It stays in memory, because it is filled before the gates.
type recent struct {
	mu       sync.Mutex
	messages [128]remembered
	next     int
}

type remembered struct {
	chat  chat.ID
	id    chat.MessageID
	text  string
	files []chat.Attachment
}

func (r *recent) add(m remembered) {
	if m.id == "" {
		return
	}
	m.text = fmt.Sprintf("%.*s", maxText, m.text)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.messages[r.next] = m
	r.next = (r.next + 1) % len(r.messages)
}

// find returns the zero value for a message that is not known.
func (r *recent) find(in chat.ID, id chat.MessageID) remembered {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, known := range &r.messages {
		if known.chat == in && known.id == id {
			return known
		}
	}
	return remembered{}
}

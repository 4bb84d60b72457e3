package turn

import (
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Apply gives the request the content of an edit, if that is an edit of its message.
func (r *Request) Apply(edit *chat.Envelope) bool {
	m := &r.Message
	if r.Origin != FromChat || m.ID != edit.Replaces || m.Reply.Chat != edit.Reply.Chat || m.Sender.ID != edit.Sender.ID {
		return false
	}
	m.Text, m.Attachments = edit.Text, edit.Attachments
	return true
}

// Edit changes a message that waits for its turn or for /retry, and reports whether
// there was one.
func (e *Engine) Edit(tx *store.Tx, edit *chat.Envelope) (bool, error) {
	rows, err := loadRows(tx, "channel = ? AND (turn = '' OR parked IS NOT NULL) AND request ->> '$.message.id' = ?", e.env.Channel, edit.Replaces)
	for _, r := range rows {
		if parked := r.turn != ""; r.Apply(edit) && (parked || e.replaceWaiting(r.id, r.Request)) {
			return true, tx.Exec("UPDATE inbox SET request = ? WHERE id = ?", store.AsJSON(&r.Request), r.id)
		}
	}
	return false, err
}

// replaceWaiting does not wait for the commit, since the input's turn could begin
// meanwhile. If the commit fails, the edit is not acknowledged and comes again.
func (e *Engine) replaceWaiting(id int64, request Request) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if q := e.queues[request.Conversation.Key]; q != nil {
		for i, in := range q.waiting {
			if in.id == id {
				q.waiting[i] = &input{Request: request, id: id, received: in.received}
				return true
			}
		}
	}
	return false
}

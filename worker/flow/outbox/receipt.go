package outbox

import (
	"encoding/json"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/store"
)

// receipt is kept for each message with a name, once it is delivered.
type receipt struct {
	// ID is empty if the platform gave none.
	ID chat.MessageID `json:"id,omitempty"`
	At time.Time      `json:"at"`
}

func receiptKey(name string) string { return store.Key("outbox.receipt", name) }

func (o *Outbox) saveReceipt(tx *store.Tx, p *part) error {
	if p.Name == "" || p.Revision != nil {
		return nil
	}
	value, err := json.Marshal(receipt{p.sent, time.Now()})
	if err != nil {
		return err
	}
	return tx.SetState(o.env.Channel, receiptKey(p.Name), value)
}

// receipt returns the zero value if there is none.
func (o *Outbox) receipt(tx *store.Tx, name string) (r receipt, err error) {
	value, err := tx.State(o.env.Channel, receiptKey(name))
	if len(value) > 0 {
		err = json.Unmarshal(value, &r)
	}
	return r, err
}

// Shown returns when the message with that name reached its chat, or zero if it has not.
// One that is on its way counts as just shown, since an answer to it can overtake the
// platform's confirmation.
func (o *Outbox) Shown(tx *store.Tx, in chat.ID, name string) (time.Time, error) {
	o.mu.Lock()
	l := o.queues[in]
	o.mu.Unlock()
	if l != nil {
		if p := l.sending.Load(); p != nil && p.Name == name && p.Revision == nil {
			return time.Now(), nil
		}
	}
	r, err := o.receipt(tx, name)
	return r.At, err
}

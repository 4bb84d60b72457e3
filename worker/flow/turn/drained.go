package turn

import (
	"time"

	"github.com/chanfleet/chanfleet/worker/store"
)

// drainedKey holds the time at which a drain last ended. A message that waited for a
// restart is not stale, however long the turns before that took.
const drainedKey = "drained"

func (e *Engine) noteDrained() {
	err := e.env.DB.Write(func(tx *store.Tx) error {
		return tx.SetState(e.env.Channel, drainedKey, time.Now().AppendFormat(nil, time.RFC3339Nano))
	})
	if err != nil {
		e.env.Log.Warn("messages that waited long for this stop may need /retry", "error", err)
	}
}

// lastDrained is zero if that is not known.
func (e *Engine) lastDrained() (at time.Time) {
	text, _ := store.Query(e.env.DB, func(tx *store.Tx) ([]byte, error) { return tx.State(e.env.Channel, drainedKey) })
	_ = at.UnmarshalText(text)
	return at
}

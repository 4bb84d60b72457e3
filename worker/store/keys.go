package store

import (
	"strings"
	"time"
)

// Key joins parts so that different lists never give the same key.
func Key(parts ...string) string {
	var key strings.Builder
	for i, part := range parts {
		if i > 0 {
			key.WriteByte('|')
		}
		key.WriteString(strings.ReplaceAll(strings.ReplaceAll(part, `\`, `\\`), "|", `\|`))
	}
	return key.String()
}

// Now is the present as the tables keep it.
func Now() int64 { return time.Now().UnixMilli() }

// FirstSight records a key, and reports whether it was new to the channel.
func (tx *Tx) FirstSight(channel, key string) (bool, error) {
	return tx.Changed("INSERT OR IGNORE INTO seen VALUES (?, ?, ?)", channel, key, Now())
}

// State returns a small value that the channel keeps, or nil.
func (tx *Tx) State(channel, key string) (value []byte, err error) {
	err = tx.Row("SELECT value FROM state WHERE channel = ? AND key = ?", channel, key).Scan(&value)
	return value, err
}

// SetState stores a value; an empty one deletes the key.
func (tx *Tx) SetState(channel, key string, value []byte) error {
	if len(value) == 0 {
		return tx.Exec("DELETE FROM state WHERE channel = ? AND key = ?", channel, key)
	}
	return tx.Exec("INSERT OR REPLACE INTO state VALUES (?, ?, ?, ?)", channel, key, Now(), value)
}

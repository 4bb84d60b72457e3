package store

import (
	"errors"
	"time"
)

const (
	day         = 24 * time.Hour
	maxSetAside = 50_000
)

// Expire deletes the rows that are too old to matter. Queued and started
// messages never expire, nor does anything that a person set up.
func (db *DB) Expire(now time.Time) error {
	for _, rule := range []struct {
		query string
		age   time.Duration
	}{
		{"DELETE FROM seen WHERE at < ?", 3 * day},
		{"DELETE FROM state WHERE at < ?", 30 * day},
		{"DELETE FROM inbox WHERE parked < ?", 7 * day},
		{"DELETE FROM commands WHERE at < ?", 7 * day},
		{"DELETE FROM outbox WHERE at < ?", 30 * day},
		{"DELETE FROM routes WHERE at < ?", 365 * day},
		{"DELETE FROM permissions WHERE at < ?", 7 * day},
		{"DELETE FROM previews WHERE at < ?", 7 * day},
		{"DELETE FROM pairing_requests WHERE at < ?", day},
		{"DELETE FROM contacts WHERE at < ?", 365 * day},
		{"DELETE FROM history WHERE at < ?", 7 * day},
		{"DELETE FROM spending WHERE at < ?", day},
	} {
		if err := db.Write(func(tx *Tx) error { return tx.Exec(rule.query, now.Add(-rule.age).UnixMilli()) }); err != nil {
			return err
		}
	}
	// These two grow with each message while an agent or a platform fails for good.
	return db.Write(func(tx *Tx) error {
		return errors.Join(
			tx.Exec("DELETE FROM inbox WHERE id IN (SELECT id FROM inbox WHERE parked IS NOT NULL ORDER BY id DESC LIMIT -1 OFFSET ?)", maxSetAside),
			tx.Exec("DELETE FROM outbox WHERE id IN (SELECT id FROM outbox WHERE state = 'failed' ORDER BY id DESC LIMIT -1 OFFSET ?)", maxSetAside),
		)
	})
}

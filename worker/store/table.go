package store

import (
	"cmp"
	"errors"
	"time"
)

const (
	// Day is for Table.Keep.
	Day = 24 * time.Hour
	// maxCapped is how many of a table's capped rows are kept.
	maxCapped = 50_000
)

// Table is what the package that owns a table says about its rows. Their columns are
// in the migrations, and include "channel".
type Table struct {
	Name string
	// Keep is how long a row lasts; zero is for ever. It counts from the column Since,
	// which defaults to "at".
	Keep  time.Duration
	Since string
	// Capped is a condition for rows of which only the newest by "id" are kept.
	Capped string
	// Max is how many rows are kept of a table whose "id" counts up by one; zero is all.
	Max int64
	// PerBot means that the rows belong to one bot, and must not pass to another that
	// takes its channel's name.
	PerBot bool
}

// Tables are the store's own.
func Tables() []Table {
	return []Table{{Name: "seen", Keep: 3 * Day}, {Name: "state", Keep: 30 * Day}, {Name: "accounts"}}
}

// Expire deletes the rows that are too old or too many.
func (db *DB) Expire(now time.Time, tables []Table) (err error) {
	remove := func(table Table, where string, bound int64) error {
		return db.Write(func(tx *Tx) error { return tx.Exec("DELETE FROM "+table.Name+" WHERE "+where, bound) })
	}
	for _, t := range tables {
		if t.Keep > 0 {
			err = errors.Join(err, remove(t, cmp.Or(t.Since, "at")+" < ?", now.Add(-t.Keep).UnixMilli()))
		}
		if t.Max > 0 {
			err = errors.Join(err, remove(t, "id <= (SELECT max(id) FROM "+t.Name+") - ?", t.Max))
		}
		if t.Capped != "" {
			err = errors.Join(err, remove(t, "id IN (SELECT id FROM "+t.Name+" WHERE "+t.Capped+" ORDER BY id DESC LIMIT -1 OFFSET ?)", maxCapped))
		}
	}
	return err
}

// Account returns the bot that a channel last connected as, or "".
func (tx *Tx) Account(channel string) (account string, err error) {
	err = tx.Row("SELECT account FROM accounts WHERE channel = ?", channel).Scan(&account)
	return account, err
}

// SetAccount makes a channel another bot's. The earlier bot's rows move to the name
// "CHANNEL/ACCOUNT", which no channel can have, and come back if that bot does.
func (tx *Tx) SetAccount(channel, account string, tables []Table) error {
	earlier, err := tx.Account(channel)
	for _, t := range tables {
		if move := "UPDATE OR REPLACE " + t.Name + " SET channel = ? WHERE channel = ?"; t.PerBot && earlier != "" {
			err = errors.Join(err, tx.Exec(move, channel+"/"+earlier, channel), tx.Exec(move, channel, channel+"/"+account))
		}
	}
	return errors.Join(err, tx.Exec("INSERT OR REPLACE INTO accounts VALUES (?, ?)", channel, account))
}

package store

import "errors"

// accountTables hold what belongs to one bot, and must not pass to another that
// takes its channel's name. What people made, such as notes, stays with them.
var accountTables = []string{
	"inbox", "commands", "outbox", "previews", "permissions", "pairing_requests", "pairing_approvals", "contacts", "history",
}

// Account returns the bot that a channel last connected as, or "".
func (tx *Tx) Account(channel string) (account string, err error) {
	err = tx.Row("SELECT account FROM accounts WHERE channel = ?", channel).Scan(&account)
	return account, err
}

// SetAccount makes a channel another bot's. The earlier bot's rows move to the name
// "CHANNEL/ACCOUNT", which no channel can have, and come back if that bot does.
func (tx *Tx) SetAccount(channel, account string) error {
	earlier, err := tx.Account(channel)
	if err != nil {
		return err
	}
	for _, table := range accountTables {
		move := "UPDATE OR REPLACE " + table + " SET channel = ? WHERE channel = ?"
		if earlier != "" {
			err = errors.Join(err, tx.Exec(move, channel+"/"+earlier, channel), tx.Exec(move, channel, channel+"/"+account))
		}
	}
	return errors.Join(err, tx.Exec("INSERT OR REPLACE INTO accounts VALUES (?, ?)", channel, account))
}

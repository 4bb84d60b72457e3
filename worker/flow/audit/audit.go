// Package audit keeps the record of who asked for what, who decided, and what changed.
package audit

import (
	"fmt"
	"math"
	"strings"

	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/worker/store"
)

const (
	// maxWhat bounds an entry's text, in bytes.
	maxWhat = 16 << 10
	// window is how many entries one read looks at. A read holds up the store's writes.
	window = 10_000
)

// Table is the package's table. It outlives a change of bot.
var Table = store.Table{Name: "audit", Keep: 90 * store.Day, Max: 1_000_000}

// Kind is what an entry is about.
type Kind string

// The kinds.
const (
	Permission Kind = "permission"
	Question   Kind = "question"
	Plan       Kind = "plan"
	// Tool is a call that the agent made without asking.
	Tool    Kind = "tool"
	Changes Kind = "changes"
	Command Kind = "command"
	Pairing Kind = "pairing"
)

// Person is a sender, under the name that they had then.
type Person struct{ ID, Name string }

// Entry is one line of the record.
type Entry struct {
	Channel, Chat, Turn string
	Sender              Person
	Kind                Kind
	// What is plain text, with secrets masked.
	What string
	// Decision is the choice, such as "allow", and By what made it, such as "answer" or "grant".
	Decision, By string
	// Decider answered, or gave the grant.
	Decider Person
	Grant   string

	// key, if set, is the same for a repeat of the entry.
	key string
}

// Add appends an entry, and gives it its ID and time.
func Add(tx *store.Tx, e Entry) error {
	return tx.Exec("INSERT OR IGNORE INTO audit VALUES (NULL, ?, ?, nullif(?, ''), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		store.Now(), e.Channel, e.key, e.Chat, e.Sender.ID, e.Sender.Name, e.Turn, e.Kind,
		e.Decision, e.By, e.Decider.ID, e.Decider.Name, bound(e.Grant), bound(e.What))
}

// bound leaves out the middle of a long text, since a command's end matters as much as its start.
func bound(text string) string {
	if len(text) > maxWhat {
		text = fmt.Sprintf("%s\n[%d bytes left out]\n%s", text[:maxWhat/2], len(text)-maxWhat, text[len(text)-maxWhat/2:])
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// List returns the newest entries that match.
func List(db *store.DB, q *workerpb.AuditQuery) (found []*workerpb.AuditEntry, err error) {
	var oldest, newest int64
	err = db.Read(func(tx *store.Tx) error {
		return tx.Row("SELECT coalesce((SELECT id FROM audit WHERE at >= ? ORDER BY at LIMIT 1), ?), coalesce((SELECT max(id) FROM audit), 0)",
			q.GetSince(), int64(math.MaxInt64)).Scan(&oldest, &newest)
	})
	if q.GetBefore() > 0 {
		newest = min(newest, q.GetBefore()-1)
	}
	for ; err == nil && newest >= oldest && len(found) < int(q.GetLimit()); newest -= window {
		var more []*workerpb.AuditEntry
		more, err = store.Query(db, func(tx *store.Tx) ([]*workerpb.AuditEntry, error) {
			return store.Pointers(tx, columns, `SELECT id, at, channel, chat, turn, sender, sender_name, kind, what,
					decision, settled_by, decider, decider_name, grant_used FROM audit
				WHERE id BETWEEN ?1 AND ?2 AND (?3 = '' OR channel = ?3) AND (?4 = '' OR ?4 IN (sender, decider))
					AND (?5 = '' OR kind = ?5) AND (?6 = '' OR instr(lower(what), lower(?6)))
				ORDER BY id DESC LIMIT ?7`,
				max(oldest, newest-window+1), newest, q.GetChannel(), q.GetSender(), q.GetKind(), q.GetSearch(), int(q.GetLimit())-len(found))
		})
		found = append(found, more...)
	}
	return found, err
}

func columns(e *workerpb.AuditEntry) []any {
	return []any{&e.Id, &e.At, &e.Channel, &e.Chat, &e.Turn, &e.Sender, &e.SenderName, &e.Kind, &e.What, &e.Decision, &e.By, &e.Decider, &e.DeciderName, &e.Grant}
}

package conversation

import (
	"cmp"
	"errors"
	"strings"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/store"
)

// EarlierTable has the routes of the sessions that conversations have left.
var EarlierTable = store.Table{Name: "earlier_routes", Keep: 90 * store.Day}

// maxTitle bounds a session's first words, in code points.
const maxTitle = 60

// Start is how a session began, so that people can recognise it and find its folder.
type Start struct {
	// At is in Unix milliseconds.
	At    int64  `json:"at"`
	Title string `json:"title,omitempty"`
	// By is the sender's name.
	By string `json:"by,omitempty"`
	// Root, Dir and Task are the conversation's.
	Root string `json:"root,omitempty"`
	Dir  string `json:"dir,omitempty"`
	Task string `json:"task,omitempty"`
}

// NewStart describes a session of the conversation that begins with these words.
func (c Conversation) NewStart(at int64, words string, by chat.Sender) Start {
	head := strings.ToValidUTF8(words[:min(len(words), 16*maxTitle)], "") // A message can be very long.
	return Start{
		At: at, Title: prompttext.OneLine(head, maxTitle), By: prompttext.Name(by),
		Root: c.Workspace.Root, Dir: c.Dir, Task: c.Task,
	}
}

// Begin records the first message of a session, unless the conversation has left it meanwhile.
func (r Routes) Begin(tx *store.Tx, c Conversation, session string, first *chat.Envelope) error {
	words := first.Text
	if len(first.Attachments) > 0 {
		words = cmp.Or(words, first.Attachments[0].Name)
	}
	_, err := r.Update(tx, c, func(route *Route) {
		if route.Session == session {
			route.Start = c.NewStart(store.Now(), words, first.Sender)
		}
	})
	return err
}

// Earlier lists the latest sessions that a conversation has left, newest first.
func (r Routes) Earlier(tx *store.Tx, c Conversation, limit int) ([]Route, error) {
	return store.All(tx, func(route *Route) []any { return []any{store.AsJSON(route)} },
		`SELECT json_insert(route, '$.start.at', at) AS dated FROM earlier_routes
		WHERE channel = ? AND conversation = ? AND (route ->> 'start' IS NOT NULL OR route ->> 'used' IS NOT NULL)
		ORDER BY dated ->> '$.start.at' DESC LIMIT ?`, string(r), c.Key, limit)
}

// Resume makes a conversation leave its session for another.
func (r Routes) Resume(tx *store.Tx, c Conversation, to Route) error {
	if err := r.Forget(tx, c); err != nil {
		return err
	}
	_, err := r.Update(tx, c, func(route *Route) { *route = to })
	return errors.Join(err,
		tx.Exec("DELETE FROM earlier_routes WHERE channel = ? AND conversation = ? AND session = ?", string(r), c.Key, to.Session))
}

// Unclaimed returns those of the sessions that no conversation of any channel has or had.
func Unclaimed(tx *store.Tx, sessions []string) ([]string, error) {
	return store.All(tx, store.Column[string], `SELECT value FROM json_each(?)
		EXCEPT SELECT route ->> 'session' FROM routes EXCEPT SELECT session FROM earlier_routes`, store.AsJSON(&sessions))
}

// Current is a conversation's present session.
type Current struct {
	Channel, Conversation string
	Route                 Route
}

// AllCurrent lists the sessions of all channels that have had a prompt, the last used first.
func AllCurrent(tx *store.Tx) ([]Current, error) {
	return store.All(tx, func(c *Current) []any { return []any{&c.Channel, &c.Conversation, store.AsJSON(&c.Route)} },
		`SELECT channel, conversation, route FROM routes WHERE route ->> 'start' IS NOT NULL
		ORDER BY coalesce(at, route ->> '$.start.at') DESC`)
}

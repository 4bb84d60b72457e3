// Package conversation decides which conversation a message belongs to, and remembers
// each conversation's agent session across restarts.
package conversation

import (
	"cmp"
	"errors"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Table is the package's table.
var Table = store.Table{Name: "routes", Keep: 365 * store.Day}

// Conversation is a line of turns in one agent session. It is stored with each
// message, so a message keeps it whatever is selected later.
type Conversation struct {
	Key string `json:"key"`
	// Shared is true if more than one person may speak in it.
	Shared bool `json:"shared,omitempty"`
	// Workspace is zero for the channel's own.
	Workspace Workspace `json:"workspace,omitzero"`
	// Dir is a folder in the workspace to work in, if not its root.
	Dir string `json:"dir,omitempty"`
	// Task is the name of a named task. Its session is never replaced unasked.
	Task string `json:"task,omitempty"`
	// Label starts every part sent for it, and never reaches the agent.
	Label string `json:"label,omitempty"`
}

// Workspace is a further workspace that the channel may use.
type Workspace struct {
	Name string `json:"name"`
	Root string `json:"root"`
}

// Folder is where the agent works, given the channel's own workspace.
func (c Conversation) Folder(own string) string { return cmp.Or(c.Dir, c.Workspace.Root, own) }

// Branch returns a conversation like c with a session of its own.
func (c Conversation) Branch(kind, name string) Conversation {
	c.Key += "|" + store.Key(kind, name)
	return c
}

// ByScope returns the ordinary conversation of a message.
func ByScope(scope config.SessionScope, message *chat.Envelope) Conversation {
	to := message.Reply
	switch {
	case scope == config.ScopeChatThread, scope == config.ScopeThread, message.Confidential:
		return Conversation{Key: store.Key("thread", string(to.Chat), string(to.Thread)), Shared: to.Group}
	case scope == config.ScopeSingle:
		return Conversation{Key: "single", Shared: true}
	default:
		return Conversation{Key: store.Key("user", string(to.Chat), string(message.Sender.ID))}
	}
}

// Route is what is known of a conversation's session.
type Route struct {
	Session string `json:"session,omitempty"`
	// Used is the day of its last prompt, in days since 1970, or 0 for none.
	Used int64 `json:"used,omitempty"`
	// Brief is the digest of the briefing that the session has had.
	Brief string `json:"brief,omitempty"`
	// Model and Mode were chosen in chat.
	Model string `json:"model,omitempty"`
	Mode  string `json:"mode,omitempty"`
	Usage Usage  `json:"usage,omitzero"`
	// Start is zero until the first prompt.
	Start Start `json:"start,omitzero"`
}

// Today is the value for Route.Used. Whole days spare most turns a write.
func Today() int64 { return time.Now().Unix() / (24 * 60 * 60) }

// Usage is a session's token use, as far as its agent reports it.
type Usage struct {
	Input       int64 `json:"input,omitempty"`
	Output      int64 `json:"output,omitempty"`
	ContextUsed int64 `json:"contextUsed,omitempty"`
	ContextSize int64 `json:"contextSize,omitempty"`
}

// Routes is the table of the channel with this name.
type Routes string

// Get returns a conversation's route, which is zero if it has none.
func (r Routes) Get(tx *store.Tx, c Conversation) (route Route, err error) {
	err = tx.Row("SELECT route FROM routes WHERE channel = ? AND conversation = ?", string(r), c.Key).Scan(store.AsJSON(&route))
	return route, err
}

// Update changes a route, and returns the result.
func (r Routes) Update(tx *store.Tx, c Conversation, change func(*Route)) (Route, error) {
	before, err := r.Get(tx, c)
	if err != nil {
		return Route{}, err
	}
	route := before
	change(&route)
	if route == before {
		return route, nil
	}
	touched := new(store.Now())
	if c.Task != "" {
		touched = nil
	}
	return route, tx.Exec("INSERT OR REPLACE INTO routes VALUES (?, ?, ?, ?)", string(r), c.Key, store.AsJSON(&route), touched)
}

// Forget makes the conversation's next turn open a new session. The present one joins the earlier ones.
func (r Routes) Forget(tx *store.Tx, c Conversation) error {
	return errors.Join(
		tx.Exec(`INSERT OR REPLACE INTO earlier_routes SELECT channel, conversation, route ->> 'session', route, ?
			FROM routes WHERE channel = ? AND conversation = ? AND route ->> 'session' IS NOT NULL`, store.Now(), string(r), c.Key),
		tx.Exec("DELETE FROM routes WHERE channel = ? AND conversation = ?", string(r), c.Key),
	)
}

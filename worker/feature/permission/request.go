package permission

import (
	"slices"
	"strconv"
	"time"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Table has the requests that have been shown. A closed one keeps its ID, so that an old
// button is still known for what it is.
var Table = store.Table{Name: "permissions", Keep: 7 * store.Day, PerBot: true}

// maxStoredDetail is how much of a command is kept, to name it in a list.
const maxStoredDetail = 500

// request is an interaction as it was shown. The exported fields are stored.
type request struct {
	// Asked lacks the long parts, such as diffs.
	Asked *agentpb.Interaction `json:"asked,omitempty"`
	// For is the turn's request, without its content.
	For turn.Request `json:"for,omitzero"`
	// Member means that it waits for an operator, and NoOperator that the channel has none.
	Member     bool `json:"member,omitempty"`
	NoOperator bool `json:"noOperator,omitempty"`
	// Relayed are the operators' chats that have a copy.
	Relayed []chat.Target `json:"relayed,omitempty"`
	// Lag is Prompter.lag as it was shown.
	Lag time.Duration `json:"lag,omitempty"`

	turn string
	at   int64

	// The rest is guarded by Prompter.mu.

	// picked are the choices that have been ticked so far.
	picked []int32
	// refusal is set once a message has refused it.
	refusal *agentpb.Outcome
	// buried means that another turn has answered below it, so that a "yes" may mean that answer.
	buried bool
}

func newRequest(t *turn.Turn, asked *agentpb.Interaction) *request {
	return &request{For: t.WithoutContent(), turn: t.ID, at: store.Now(), Asked: &agentpb.Interaction{
		Id: asked.GetId(), Turn: asked.GetTurn(), Kind: asked.GetKind(), Choices: asked.GetChoices(),
		Title: prompttext.Cut(asked.GetTitle(), maxStoredDetail), Detail: prompttext.Cut(asked.GetDetail(), maxStoredDetail),
		Command: asked.GetCommand(), Question: asked.GetQuestion(),
	}}
}

func (r *request) id() string { return r.Asked.GetId() }

func (r *request) isQuestion() bool { return r.Asked.GetQuestion() != nil }

func (r *request) offers(choice string) bool { return slices.Contains(r.Asked.GetChoices(), choice) }

// name is that of the request's message in the nth place: its own chat, and then Relayed.
func (r *request) name(n int) string { return store.Key("request", r.turn, r.id(), strconv.Itoa(n)) }

func unattended(r *turn.Request) bool {
	return r.Origin == turn.FromWebhook || r.Origin == turn.FromSchedule
}

// Load reads the requests that an earlier worker left open.
func (p *Prompter) Load(tx *store.Tx) error {
	open, err := store.All(tx, func(slot **request) []any {
		*slot = &request{buried: true} // What has been said since is not known.
		return []any{&(*slot).turn, &(*slot).at, store.AsJSON(*slot)}
	}, "SELECT turn, at, shown FROM permissions WHERE channel = ? AND open ORDER BY at", p.Env.Channel)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open = open
	return err
}

// insert reports whether the request is new.
func (p *Prompter) insert(tx *store.Tx, r *request) (bool, error) {
	added, err := tx.Changed("INSERT OR IGNORE INTO permissions (channel, id, turn, title, at, open, shown) VALUES (?, ?, ?, '', ?, 1, ?)",
		p.Env.Channel, r.id(), r.turn, r.at, store.AsJSON(r))
	if added {
		tx.OnCommit(func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.open = append(p.open, r)
		})
	}
	return added, err
}

// close forgets what a request was about, unless it can still be answered by a message.
func (p *Prompter) close(tx *store.Tx, r *request, lasts bool) error {
	tx.OnCommit(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.open = slices.DeleteFunc(p.open, func(other *request) bool { return other == r })
	})
	return tx.Exec("UPDATE permissions SET open = 0, shown = iif(?, shown, '{}') WHERE channel = ? AND id = ?", lasts, p.Env.Channel, r.id())
}

// stored returns the request with that ID, or nil. Its Asked is nil if it takes no answer any more.
func (p *Prompter) stored(id string) (*request, error) {
	r := &request{}
	err := p.Env.DB.Read(func(tx *store.Tx) error {
		return tx.Row("SELECT turn, at, shown FROM permissions WHERE channel = ? AND id = ?", p.Env.Channel, id).Scan(&r.turn, &r.at, store.AsJSON(r))
	})
	if r.at == 0 {
		return nil, err
	}
	return r, err
}

// matching lists open requests. It calls match with the lock held.
func (p *Prompter) matching(match func(*request) bool) (found []*request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.open {
		if match(r) {
			found = append(found, r)
		}
	}
	return found
}

func (p *Prompter) find(id string) *request {
	if found := p.matching(func(r *request) bool { return r.id() == id }); len(found) > 0 {
		return found[0]
	}
	return nil
}

package permission

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/internal/shellcmd"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/render"
	"github.com/chanfleet/chanfleet/worker/store"
)

// GrantsTable has the commands that run unasked.
var GrantsTable = store.Table{Name: "grants", Keep: 365 * store.Day, PerBot: true}

const (
	// maxGrants is for one conversation.
	maxGrants        = 200
	maxRevokeButtons = 6
)

var errTooManyGrants = errors.New("the conversation has too many grants")

// grant lets a command run unasked in one conversation. A request gets here only if the
// approval mode would ask, so no grant reaches a channel that refuses changes.
type grant struct {
	id           int64
	conversation string
	// digest is that of the one command. Without it, command is a pattern.
	digest, command string
	// owner names the person whose turn it was made in.
	owner   string
	grantor chat.UserID
}

func (g grant) covers(c *agentpb.Command) bool {
	if g.digest != "" {
		return g.digest == c.GetDigest()
	}
	pattern, err := shellcmd.ParsePattern(g.command)
	return err == nil && pattern.Covers(c.GetWords())
}

// grants is one channel's share of the table, and the patterns of its settings.
type grants struct {
	channel       string
	configured    []grant
	operator      func(chat.UserID) bool
	operatorsOnly bool
}

// list returns a conversation's grants, or with "" all. A grant holds only while its
// grantor could make it again.
func (s grants) list(tx *store.Tx, key string) ([]grant, error) {
	const columns = "SELECT id, conversation, digest, command, owner, grantor FROM grants WHERE channel = ?"
	query, args := columns+" AND conversation = ? ORDER BY id", []any{s.channel, key}
	if key == "" {
		query, args = columns+" ORDER BY id", args[:1]
	}
	all, err := store.All(tx, func(g *grant) []any {
		return []any{&g.id, &g.conversation, &g.digest, &g.command, &g.owner, &g.grantor}
	}, query, args...)
	return slices.DeleteFunc(all, func(g grant) bool { return (s.operatorsOnly || g.digest == "") && !s.operator(g.grantor) }), err
}

// add returns the grant's number.
func (s grants) add(tx *store.Tx, g grant) (id int64, err error) {
	if held, err := s.list(tx, g.conversation); err != nil {
		return 0, err
	} else if len(held) >= maxGrants {
		return 0, errTooManyGrants
	}
	err = tx.Row(`INSERT INTO grants (channel, conversation, digest, command, owner, grantor, at) VALUES (?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET grantor = excluded.grantor, at = excluded.at RETURNING id`,
		s.channel, g.conversation, g.digest, g.command, g.owner, g.grantor, store.Now()).Scan(&id)
	return id, err
}

func (s grants) remove(tx *store.Tx, id int64) error {
	return tx.Exec("DELETE FROM grants WHERE channel = ? AND id = ?", s.channel, id)
}

// allowByGrant settles a request that a grant covers, and reports whether it did.
func (p *Prompter) allowByGrant(in conversation.Conversation, asked *agentpb.Interaction) bool {
	if asked.GetCommand() == nil {
		return false
	}
	held, err := store.Query(p.Env.DB, func(tx *store.Tx) ([]grant, error) { return p.grants.list(tx, in.Key) })
	if err != nil {
		p.Env.Log.Warn("the grants could not be read, so a person is asked", "error", err)
	}
	held = append(held, p.grants.configured...)
	i := slices.IndexFunc(held, func(g grant) bool { return g.covers(asked.GetCommand()) })
	if i < 0 {
		return false
	}
	outcome := &agentpb.Outcome{By: agentpb.SettledBy_SETTLED_BY_GRANT, Choice: bridge.Allow, Who: string(held[i].grantor), Grant: held[i].command}
	if held[i].digest != "" {
		outcome.Grant = bridge.GrantCommand
	}
	_, err = p.Turns.Answer(p.Env.Routines.Context(), asked, outcome)
	return err == nil // If it was no longer pending, there is nothing to show either.
}

// applyGrants settles the open requests of a conversation that has a new grant.
func (p *Prompter) applyGrants(in conversation.Conversation) {
	for _, r := range p.matching(func(r *request) bool { return r.For.Conversation.Key == in.Key }) {
		p.allowByGrant(in, r.Asked)
	}
}

func (p *Prompter) grant(g grant) (id int64, err error) {
	err = p.Env.DB.Write(func(tx *store.Tx) (err error) {
		id, err = p.grants.add(tx, g)
		return err
	})
	return id, err
}

func tooManyGrants(call command.Call) (command.Reply, error) {
	return call.Say("This conversation has %d grants, which is the limit, so nothing was granted. Revoke some with /grants.", maxGrants)
}

// approveCommand stores the grant first, since the agent may repeat the command at once.
func (p *Prompter) approveCommand(ctx context.Context, call command.Call, r *request, outcome *agentpb.Outcome) (command.Reply, error) {
	id, err := p.grant(grant{
		conversation: r.For.Conversation.Key, digest: r.Asked.GetCommand().GetDigest(), command: r.Asked.GetDetail(),
		owner: prompttext.Name(r.For.Message.Sender), grantor: call.Message.Sender.ID,
	})
	if errors.Is(err, errTooManyGrants) {
		return tooManyGrants(call)
	} else if err != nil {
		return command.Reply{}, err
	}
	outcome.Grant = bridge.GrantCommand
	accepted, err := p.Turns.Answer(ctx, r.Asked, outcome)
	if accepted {
		p.applyGrants(r.For.Conversation)
		return command.Reply{}, nil
	}
	if err := errors.Join(err, p.Env.DB.Write(func(tx *store.Tx) error { return p.grants.remove(tx, id) })); err != nil {
		return command.Reply{}, err
	}
	return expired(call)
}

func (p *Prompter) runGrants(_ context.Context, call command.Call) (command.Reply, error) {
	verb, rest := command.Word(call.Args)
	if verb = strings.ToLower(verb); verb == "add" {
		return p.addPattern(call, rest)
	}
	// An operator oversees every conversation, but not in front of a group.
	key := call.Conversation.Key
	if call.Operator && !call.Message.Reply.Group {
		key = ""
	}
	held, err := store.Query(p.Env.DB, func(tx *store.Tx) ([]grant, error) { return p.grants.list(tx, key) })
	switch {
	case err != nil:
		return command.Reply{}, err
	case verb == "" || verb == "list":
		return p.listGrants(call, held), nil
	case verb == "revoke" && rest != "":
		return p.revoke(call, held, rest)
	}
	return call.Say("Use /grants, `/grants revoke N`, `/grants revoke all` or `/grants add PATTERN`.")
}

func (p *Prompter) addPattern(call command.Call, pattern string) (command.Reply, error) {
	if !call.Operator {
		return call.Say("Only an operator can add a pattern.")
	}
	if _, err := shellcmd.ParsePattern(pattern); err != nil {
		return call.Say("A pattern is one plain command with `*` only at its end, such as `/grants add go test *`.")
	}
	sender := call.Message.Sender
	_, err := p.grant(grant{conversation: call.Conversation.Key, command: pattern, owner: prompttext.Name(sender), grantor: sender.ID})
	if errors.Is(err, errTooManyGrants) {
		return tooManyGrants(call)
	} else if err != nil {
		return command.Reply{}, err
	}
	p.applyGrants(call.Conversation)
	return call.Say("Commands that match %s now run unasked in this conversation. The `allowCommands` setting does that for the whole channel.", render.Span(pattern))
}

func (p *Prompter) listGrants(call command.Call, held []grant) (reply command.Reply) {
	var own, others, configured []string
	for _, g := range held {
		line := fmt.Sprintf("- %d: %s", g.id, render.Span(prompttext.OneLine(reveal(g.command), 200)))
		if g.digest == "" {
			line += " " + call.T("(a pattern)")
		}
		if g.conversation == call.Conversation.Key {
			own = append(own, line)
		} else {
			others = append(others, line+" · "+render.Escape(g.owner))
		}
		if len(held) <= maxRevokeButtons {
			reply.Buttons = append(reply.Buttons, chat.Button{Label: call.T("Revoke %d", g.id), Command: fmt.Sprint("/grants revoke ", g.id)})
		}
	}
	for _, g := range p.grants.configured {
		configured = append(configured, "- "+render.Span(g.command))
	}
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			reply.Text = prompttext.Paragraphs(reply.Text, title, strings.Join(lines, "\n"))
		}
	}
	if len(own) == 0 {
		reply.Text = call.T("This conversation has no grants.")
	}
	section(call.T("These run unasked in this conversation:"), own)
	section(call.T("These run unasked in other conversations:"), others)
	section(call.T("These run unasked everywhere, by the `allowCommands` setting:"), configured)
	if len(held) > 0 {
		reply.Text = prompttext.Paragraphs(reply.Text, call.T("`/grants revoke N` revokes one, and `/grants revoke all` those of this conversation."))
	}
	return reply
}

// revoke takes a grant's number, its command, or "all".
func (p *Prompter) revoke(call command.Call, held []grant, which string) (command.Reply, error) {
	held = slices.DeleteFunc(held, func(g grant) bool {
		own := g.conversation == call.Conversation.Key
		meant := which == strconv.FormatInt(g.id, 10) || own && (which == g.command || strings.EqualFold(which, "all"))
		return !meant
	})
	if len(held) == 0 {
		return call.Say("There is no such grant here. /grants lists them.")
	}
	err := p.Env.DB.Write(func(tx *store.Tx) (err error) {
		for _, g := range held {
			err = errors.Join(err, p.grants.remove(tx, g.id))
		}
		return err
	})
	if len(held) == 1 {
		return command.Reply{Text: call.T("Revoked: %s", render.Span(prompttext.OneLine(reveal(held[0].command), 200)))}, err
	}
	return command.Reply{Text: call.T("Revoked %d grants.", len(held))}, err
}

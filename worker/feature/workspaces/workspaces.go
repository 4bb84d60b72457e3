// Package workspaces lets one bot work in several workspaces. Chats see their names,
// never their paths; the daemon enforces the channel's list again.
package workspaces

import (
	"context"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/render"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Table is the package's table.
var Table = store.Table{Name: "bindings"}

// Binder chooses the workspace of one channel's conversations.
type Binder struct {
	Env     env.Env
	Channel *config.Channel
	// Group returns a place's settings.
	Group    func(chat.Target) config.Group
	Operator func(chat.UserID) bool
}

// ByPlace gives a conversation the workspace that the settings bind its place to.
func (b Binder) ByPlace(c conversation.Conversation, place chat.Target) conversation.Conversation {
	name := b.Group(place).Workspace
	workspace, _ := b.find(func(w config.Workspace) bool { return w.Name == name })
	return b.move(c, workspace)
}

// Route gives a message's ordinary conversation the workspace that was chosen for
// it, or else its place's.
func (b Binder) Route(tx *store.Tx, message *chat.Envelope) (conversation.Conversation, error) {
	c := conversation.ByScope(b.Channel.SessionScope, message)
	if len(b.Channel.Workspaces) < 2 {
		return c, nil
	}
	if !c.Shared && !b.maySwitch(c, message) { // Their choice may be older than the binding.
		return b.ByPlace(c, message.Reply), nil
	}
	var dir string
	err := tx.Row("SELECT dir FROM bindings WHERE channel = ? AND conversation = ?", b.Env.Channel, b.key(message)).Scan(&dir)
	if chosen, ok := b.find(func(w config.Workspace) bool { return w.Dir == dir }); ok {
		return b.move(c, chosen), err
	}
	return b.ByPlace(c, message.Reply), err
}

func (b Binder) maySwitch(c conversation.Conversation, message *chat.Envelope) bool {
	return !c.Shared && b.Group(message.Reply).Workspace == "" || b.Operator(message.Sender.ID)
}

// key includes the place, so that a choice in one topic leaves the others' alone.
func (b Binder) key(message *chat.Envelope) string {
	return conversation.ByScope(b.Channel.SessionScope, message).Branch(string(message.Reply.Chat), string(message.Reply.Thread)).Key
}

func (b Binder) find(match func(config.Workspace) bool) (config.Workspace, bool) {
	if i := slices.IndexFunc(b.Channel.Workspaces, match); i >= 0 {
		return b.Channel.Workspaces[i], true
	}
	return config.Workspace{}, false
}

// move keeps a session for each workspace, so switching back resumes it.
func (b Binder) move(c conversation.Conversation, to config.Workspace) conversation.Conversation {
	if to.Dir == "" || to.Dir == b.Channel.Cwd {
		return c
	}
	c.Workspace = conversation.Workspace{Name: to.Name, Root: to.Dir}
	return c.Branch("workspace", home.WorkspaceID(to.Dir))
}

// Prepare refuses a stored request whose workspace has since left the list, or
// whose name now means another folder.
func (b Binder) Prepare(_ context.Context, t *turn.Turn, _ *turn.Draft) error {
	w := t.Conversation.Workspace
	if w.Name == "" || slices.Contains(b.Channel.Workspaces, config.Workspace{Name: w.Name, Dir: w.Root}) {
		return nil
	}
	return turn.Refusal(b.Env.T("This channel may no longer use the workspace %s.", render.Span(w.Name)))
}

// Commands returns the feature's rows.
func (b Binder) Commands() []command.Spec {
	return []command.Spec{{Name: "workspace", Args: "list|use NAME", Help: "Show or switch the workspace", Run: b.run}}
}

func (b Binder) run(_ context.Context, call command.Call) (command.Reply, error) {
	verb, name := command.Word(call.Args)
	if verb == "" || verb == "list" {
		return b.list(call, "")
	}
	chosen, ok := b.find(func(w config.Workspace) bool { return w.Name == name })
	switch {
	case verb != "use" || !ok:
		return b.list(call, call.T("That is not one of this channel's workspaces.")+"\n\n")
	case !b.maySwitch(call.Conversation, &call.Message):
		return call.Say("Only an operator can switch the workspace of a shared session or a bound group.")
	}
	err := b.Env.DB.Write(func(tx *store.Tx) error {
		return tx.Exec("INSERT OR REPLACE INTO bindings VALUES (?, ?, ?)", b.Env.Channel, b.key(&call.Message), chosen.Dir)
	})
	text := call.T("Now working in %s.", render.Span(chosen.Name))
	if task := call.Conversation.Task; task != "" {
		text = call.T("New tasks will work in %s. The task `%s` stays where it is.", render.Span(chosen.Name), task)
	}
	return command.Reply{Text: text}, err
}

func (b Binder) list(call command.Call, lead string) (command.Reply, error) {
	current := call.Conversation.Workspace.Root
	var lines []string
	example := "NAME"
	for i, w := range b.Channel.Workspaces {
		line := "- " + render.Span(w.Name)
		if w.Dir == current || i == 0 && current == "" {
			line = call.T("%s (current)", line)
		} else {
			example = w.Name
		}
		lines = append(lines, line)
	}
	return command.Reply{Text: lead + strings.Join(lines, "\n") + "\n\n" + call.T("Switch with %s.", render.Span("/workspace use "+example))}, nil
}

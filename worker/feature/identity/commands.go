package identity

import (
	"context"
	"fmt"
	"strings"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/render"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Reporter answers /who and /status. Neither shows a path.
type Reporter struct {
	Resident Resident
	Channel  *config.Channel
	DB       *store.DB
	Turns    *turn.Engine
}

// Commands returns the feature's rows.
func (r Reporter) Commands() []command.Spec {
	return []command.Spec{
		{Name: "status", Help: "Show what this conversation is doing", Run: r.status},
		{Name: "who", Help: "Show who I am, and who you are to me", Run: r.who},
	}
}

type facts []string

func (f *facts) add(name, value string) {
	if value != "" {
		*f = append(*f, "**"+name+":** "+render.Escape(value))
	}
}

func (f *facts) reply() (command.Reply, error) {
	return command.Reply{Text: strings.Join(*f, "\n")}, nil
}

func (r Reporter) who(_ context.Context, call command.Call) (command.Reply, error) {
	role, session := "member", "yours alone"
	if call.Operator {
		role = "operator"
	}
	if call.Conversation.Shared {
		session = "shared"
	}
	var f facts
	f.add("I am", r.Resident.Identity.DisplayName)
	f.add("About", r.Resident.Identity.Description)
	f.add("Memory namespace", r.Resident.MemoryScope.Namespace)
	f.add("You", fmt.Sprintf("%s, ID %s", role, call.Message.Sender.ID))
	f.add("Chat ID", string(call.Message.Reply.Chat))
	f.add("Thread ID", string(call.Message.Reply.Thread))
	f.add("Session", session)
	return f.reply()
}

func (r Reporter) status(_ context.Context, call command.Call) (command.Reply, error) {
	c := call.Conversation
	route, err := store.Query(r.DB, func(tx *store.Tx) (conversation.Route, error) { return conversation.Routes(r.Channel.Name).Get(tx, c) })
	if err != nil {
		return command.Reply{}, err
	}
	active, waiting := r.Turns.State(c)
	state := "idle"
	switch {
	case active != nil:
		state = "working"
	case route.Session == "":
		state = "not started"
	}
	if waiting > 0 {
		state += fmt.Sprintf(", %d waiting", waiting)
	}
	var f facts
	f.add("Session", state)
	f.add("Task", c.Task)
	f.add("Workspace", c.Workspace.Name)
	f.add("Model", route.Model)
	f.add("Agent mode", route.Mode)
	f.add("Approvals", string(r.Channel.ApprovalMode))
	if usage := route.Usage; usage.Input+usage.Output > 0 {
		f.add("Tokens", fmt.Sprintf("%d in, %d out", usage.Input, usage.Output))
	}
	if usage := route.Usage; usage.ContextSize > 0 {
		f.add("Context", fmt.Sprintf("%d of %d tokens", usage.ContextUsed, usage.ContextSize))
	}
	f.add("Identity", r.Resident.Identity.ID)
	f.add("Memory mode", r.Resident.MemoryScope.Mode)
	return f.reply()
}

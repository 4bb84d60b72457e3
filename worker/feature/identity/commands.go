package identity

import (
	"context"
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
	role, session := call.T("member, ID %s", call.Message.Sender.ID), call.T("yours alone")
	if call.Operator {
		role = call.T("operator, ID %s", call.Message.Sender.ID)
	}
	if call.Conversation.Shared {
		session = call.T("shared")
	}
	var f facts
	f.add(call.T("I am"), r.Resident.Identity.DisplayName)
	f.add(call.T("About"), r.Resident.Identity.Description)
	f.add(call.T("Memory namespace"), r.Resident.MemoryScope.Namespace)
	f.add(call.T("You"), role)
	f.add(call.T("Chat ID"), string(call.Message.Reply.Chat))
	f.add(call.T("Thread ID"), string(call.Message.Reply.Thread))
	f.add(call.T("Session"), session)
	return f.reply()
}

func (r Reporter) status(_ context.Context, call command.Call) (command.Reply, error) {
	c := call.Conversation
	route, err := store.Query(r.DB, func(tx *store.Tx) (conversation.Route, error) { return conversation.Routes(r.Channel.Name).Get(tx, c) })
	if err != nil {
		return command.Reply{}, err
	}
	active, waiting := r.Turns.State(c)
	state := call.T("idle")
	switch {
	case active != nil:
		state = call.T("working")
	case route.Session == "":
		state = call.T("not started")
	}
	if waiting > 0 {
		state = call.T("%s, %d waiting", state, waiting)
	}
	var f facts
	f.add(call.T("Session"), state)
	f.add(call.T("Task"), c.Task)
	f.add(call.T("Workspace"), c.Workspace.Name)
	f.add(call.T("Model"), route.Model)
	f.add(call.T("Agent mode"), route.Mode[strings.LastIndexByte(route.Mode, '#')+1:]) // Copilot's modes are URLs.
	f.add(call.T("Approvals"), string(r.Channel.ApprovalMode))
	if usage := route.Usage; usage.Input+usage.Output > 0 {
		f.add(call.T("Tokens"), call.T("%d in, %d out", usage.Input, usage.Output))
	}
	if usage := route.Usage; usage.ContextSize > 0 {
		f.add(call.T("Context"), call.T("%d of %d tokens", usage.ContextUsed, usage.ContextSize))
	}
	f.add(call.T("Identity"), r.Resident.Identity.ID)
	f.add(call.T("Memory mode"), r.Resident.MemoryScope.Mode)
	return f.reply()
}

// Package resume moves a conversation between sessions and places: /resume goes back to an
// earlier session, and a session that a terminal has open keeps its messages waiting.
package resume

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/notice"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/render"
	"github.com/chanfleet/chanfleet/worker/store"
)

const (
	// maxListed bounds each kind of session in the list, and maxKnown those that can be named by ID.
	maxListed = 10
	maxKnown  = 1000
	// maxButton is the length of a button's command.
	maxButton = 64
)

// Resumer answers /resume.
type Resumer struct {
	Env    env.Env
	Turns  *turn.Engine
	Daemon agentpb.AgentsClient
}

// Commands returns the feature's rows.
func (r Resumer) Commands() []command.Spec {
	return []command.Spec{{Name: "resume", Args: "[N]", Help: "List earlier sessions, or continue one", Run: r.run}}
}

type entry struct {
	Route conversation.Route `json:"route"`
	// Terminal is true of a session that no chat began.
	Terminal bool `json:"terminal,omitempty"`
}

// listing is what a person was last shown. Its numbers hold until the conversation changes its session.
type listing struct {
	Current string  `json:"current"`
	Entries []entry `json:"entries"`
}

func listingKey(call command.Call) string {
	return store.Key("resume", call.Conversation.Key, string(call.Message.Sender.ID))
}

func (r Resumer) routes() conversation.Routes { return conversation.Routes(r.Env.Channel) }

// seesTerminal leaves out groups, where all would read the titles.
func seesTerminal(call command.Call) bool { return call.Operator && !call.Message.Reply.Group }

func (r Resumer) run(_ context.Context, call command.Call) (command.Reply, error) {
	if call.Args == "" {
		return command.Reply{Then: func(ctx context.Context) (command.Reply, error) { return r.list(ctx, call) }}, nil
	}
	choice, confirm := command.Word(call.Args)
	if active, waiting := r.Turns.State(call.Conversation); active != nil || waiting > 0 {
		return call.Say("This conversation is working. Wait for it, or stop it with /cancel.")
	}
	var reply command.Reply
	err := r.Env.DB.Write(func(tx *store.Tx) error {
		chosen, err := r.find(tx, call, choice)
		switch {
		case err != nil:
			return err
		case chosen == nil:
			reply.Text = call.T("There is no such session. /resume lists this conversation's.")
			return nil
		case call.Conversation.Shared && confirm != "confirm":
			reply.Text = call.T("This session is shared. Send %s to switch it for everyone.", render.Span("/resume "+choice+" confirm"))
			return nil
		}
		// Run a second time after a crash, the number would mean the session that was just left.
		if first, err := tx.FirstSight(r.Env.Channel, call.Key); !first {
			reply.Text = call.T("Resumed. Your next message continues that session.")
			return err
		}
		reply.Text = call.T("Resumed “%s”. Your next message continues it.", title(call, chosen.Route))
		// The instructions may have changed, and an operator's choices end with /clear.
		chosen.Route.Brief, chosen.Route.Model, chosen.Route.Mode = "", "", ""
		return r.routes().Resume(tx, call.Conversation, chosen.Route)
	})
	return reply, err
}

func (r Resumer) earlier(tx *store.Tx, call command.Call, limit int) (listing, error) {
	current, getErr := r.routes().Get(tx, call.Conversation)
	routes, err := r.routes().Earlier(tx, call.Conversation, limit)
	l := listing{Current: current.Session}
	for _, route := range routes {
		l.Entries = append(l.Entries, entry{Route: route})
	}
	return l, errors.Join(getErr, err)
}

// find takes a number or a session's ID, and returns nil unless the caller may have that session.
func (r Resumer) find(tx *store.Tx, call command.Call, choice string) (*entry, error) {
	own, ownErr := r.earlier(tx, call, maxKnown)
	stored, err := tx.State(r.Env.Channel, listingKey(call))
	if err := errors.Join(ownErr, err); err != nil {
		return nil, err
	}
	var shown listing
	if json.Unmarshal(stored, &shown) != nil || shown.Current != own.Current {
		shown = own
	}
	if n, err := strconv.Atoi(choice); err == nil && n >= 1 && n <= len(shown.Entries) {
		choice = shown.Entries[n-1].Route.Session
	}
	known := slices.Concat(own.Entries, shown.Entries)
	i := slices.IndexFunc(known, func(e entry) bool { return e.Route.Session == choice })
	if i < 0 {
		return nil, nil
	}
	if known[i].Terminal { // Another chat may have taken it up since.
		if free, err := conversation.Unclaimed(tx, []string{choice}); len(free) == 0 || !seesTerminal(call) {
			return nil, err
		}
	}
	return &known[i], nil
}

func (r Resumer) list(ctx context.Context, call command.Call) (command.Reply, error) {
	past := &agentpb.PastSessions{}
	if c := call.Conversation; seesTerminal(call) {
		var err error
		if past, err = r.Daemon.History(ctx, &agentpb.Session{Channel: r.Env.Channel, Workspace: c.Workspace.Name, Dir: c.Dir}); err != nil {
			return command.Reply{}, err
		}
	}
	var shown listing
	err := r.Env.DB.Write(func(tx *store.Tx) error {
		own, ownErr := r.earlier(tx, call, maxListed)
		terminal, terminalErr := terminalEntries(tx, call, past.GetSessions())
		shown = listing{Current: own.Current, Entries: append(own.Entries, terminal...)}
		stored, err := json.Marshal(shown)
		return errors.Join(ownErr, terminalErr, err, tx.SetState(r.Env.Channel, listingKey(call), stored))
	})
	reply := show(call, shown.Entries)
	if failure := past.GetFailure(); failure != nil {
		reply.Text += "\n\n" + call.T("The terminal's sessions are missing here. %s", notice.Failure(failure))
	}
	return reply, err
}

// terminalEntries keeps the newest of the agent's sessions that belong to no chat.
func terminalEntries(tx *store.Tx, call command.Call, sessions []*agentpb.PastSession) (entries []entry, err error) {
	if len(sessions) == 0 {
		return nil, nil
	}
	var ids []string
	for _, session := range sessions {
		ids = append(ids, session.GetId())
	}
	free, err := conversation.Unclaimed(tx, ids)
	for _, session := range sessions {
		if slices.Contains(free, session.GetId()) {
			start := call.Conversation.NewStart(session.GetUpdated(), session.GetTitle(), call.Message.Sender)
			entries = append(entries, entry{Terminal: true, Route: conversation.Route{Session: session.GetId(), Used: conversation.Today(), Start: start}})
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(b.Route.Start.At, a.Route.Start.At) })
	return entries[:min(len(entries), maxListed)], err
}

func show(call command.Call, entries []entry) (reply command.Reply) {
	if len(entries) == 0 {
		return command.Reply{Text: call.T("This conversation has no earlier session. /clear leaves one behind.")}
	}
	var text strings.Builder
	for i, e := range entries {
		if e.Terminal && (i == 0 || !entries[i-1].Terminal) {
			text.WriteString("\n" + call.T("From the terminal:") + "\n\n")
		}
		fmt.Fprintf(&text, "%d. %s%s\n", i+1, title(call, e.Route), age(call, e.Route.Start.At))
		// A button names the session, so that it means the same tomorrow.
		if resume := "/resume " + e.Route.Session; len(resume) <= maxButton {
			reply.Buttons = append(reply.Buttons, chat.Button{Label: strconv.Itoa(i + 1), Command: resume})
		}
	}
	reply.Text = text.String() + "\n" + call.T("`/resume N` continues one.")
	return reply
}

func title(call command.Call, route conversation.Route) string {
	if route.Start.Title == "" {
		return call.T("Untitled")
	}
	return render.Escape(route.Start.Title)
}

// age follows a title.
func age(call command.Call, at int64) string {
	switch since := time.Since(time.UnixMilli(at)); {
	case at == 0:
		return ""
	case since < time.Minute:
		return call.T(" · just now")
	case since < time.Hour:
		return call.T(" · %d min ago", int(since/time.Minute))
	case since < 2*store.Day:
		return call.T(" · %d h ago", int(since/time.Hour))
	default:
		return call.T(" · %d days ago", int(since/store.Day))
	}
}

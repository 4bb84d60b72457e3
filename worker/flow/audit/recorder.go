package audit

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/store"
)

// maxCommand bounds what is kept of a chat command, whose argument can be a whole message.
const maxCommand = 200

// Recorder writes one channel's entries. A turn that only talks adds none.
type Recorder struct{ Env env.Env }

// PersonOf is a message's sender.
func PersonOf(sender chat.Sender) Person { return Person{string(sender.ID), prompttext.Name(sender)} }

func (r Recorder) entry(message *chat.Envelope, kind Kind, what string) Entry {
	return Entry{
		Channel: r.Env.Channel, Chat: string(message.Reply.Chat), Sender: PersonOf(message.Sender), Kind: kind, What: r.Env.Secrets.String(what),
	}
}

// Watch records the settled requests in a turn's log, and the calls that needed none.
func (r Recorder) Watch(t *turn.Turn, event *agentpb.Event) {
	if request := event.GetInteraction(); request.GetOutcome() != nil {
		r.request(t, request)
	} else if tool := event.GetTool(); acted(tool) {
		r.call(t, tool)
	}
}

// acted reports whether a call has ended that did more than look around the workspace.
func acted(tool *agentpb.Tool) bool {
	switch tool.GetKind() {
	case "read", "search", "think", "switch_mode":
		return false
	default:
		return tool.GetStatus() == "completed" || tool.GetStatus() == "failed"
	}
}

// callKey starts the keys of all entries about one tool call.
func callKey(t *turn.Turn, tool *agentpb.Tool) string { return t.ID + " " + tool.GetId() + " " }

func (r Recorder) request(t *turn.Turn, request *agentpb.Interaction) {
	kind, what := Permission, cmp.Or(request.GetDetail(), request.GetTitle())
	switch request.GetKind() {
	case agentpb.InteractionKind_INTERACTION_KIND_QUESTION:
		kind, what = Question, request.GetQuestion().GetText() // The answer may be a password.
	case agentpb.InteractionKind_INTERACTION_KIND_PLAN:
		kind, what = Plan, cmp.Or(request.GetPlan(), what)
	default:
	}
	e, outcome := r.entry(&t.Message, kind, what), request.GetOutcome()
	e.Turn, e.key = t.ID, callKey(t, request.GetTool())+request.GetId()
	e.Decision, e.By = outcome.GetChoice(), strings.ToLower(strings.TrimPrefix(outcome.GetBy().String(), "SETTLED_BY_"))
	e.Decider, e.Grant = Person{outcome.GetWho(), prompttext.Line(outcome.GetWhoName(), 64)}, r.Env.Secrets.String(outcome.GetGrant())
	_ = r.Env.WriteRetrying(func(tx *store.Tx) error { return Add(tx, e) })
}

func (r Recorder) call(t *turn.Turn, tool *agentpb.Tool) {
	e := r.entry(&t.Message, Tool, tool.GetTitle())
	e.Turn, e.key = t.ID, callKey(t, tool)
	_ = r.Env.WriteRetrying(func(tx *store.Tx) error {
		var recorded bool
		if err := tx.Row("SELECT true FROM audit WHERE key >= ?1 AND key < ?1 || '~'", e.key).Scan(&recorded); recorded || err != nil {
			return err
		}
		return Add(tx, e)
	})
}

// EndTurn records the files that a turn changed.
func (r Recorder) EndTurn(tx *store.Tx, t *turn.Turn) error {
	changes := t.Result.GetChanges()
	if changes.GetTotalFiles() == 0 {
		return nil
	}
	var what strings.Builder
	fmt.Fprintf(&what, "%d changed, +%d -%d, checkpoint %s", changes.GetTotalFiles(), changes.GetAdded(), changes.GetRemoved(), changes.GetId())
	if changes.GetOverlapped() {
		what.WriteString(", while another turn ran there")
	}
	for _, file := range changes.GetFiles() {
		status := strings.ToLower(strings.TrimPrefix(file.GetStatus().String(), "FILE_STATUS_"))
		fmt.Fprintf(&what, "\n%s %q +%d -%d", status, file.GetPath(), file.GetAdded(), file.GetRemoved())
	}
	e := r.entry(&t.Message, Changes, what.String())
	e.Turn = t.ID
	return Add(tx, e)
}

// Command records that someone sent a chat command, or pressed its button.
func (r Recorder) Command(tx *store.Tx, message *chat.Envelope, text string) error {
	e := r.entry(message, Command, text)
	e.What = prompttext.Cut(e.What, maxCommand)
	return Add(tx, e)
}

// Package notice is what a chat is told about a turn that did not simply answer. It is Markdown.
package notice

import (
	"cmp"
	"strings"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/render"
)

// Why a turn did not run, or did not finish.
const (
	NotStarted  = lang.Text("This could not be started. The operator's log has the cause.")
	BrokeOff    = lang.Text("The turn broke off. The operator's log has the cause.")
	NotStored   = lang.Text("The answer could not be stored. The operator's log has the cause.")
	NotAdmitted = lang.Text("This did not run, since access has been revoked.")
	Stale       = lang.Text("This came while I was away, too long ago to run unasked.")
	Interrupted = lang.Text("This was interrupted by a restart, and may be partly done.")
	NoAnswer    = lang.Text("The agent finished without an answer.")
)

// What became of a session.
const (
	SessionKept     = lang.Text("The conversation could not be loaded just now, and is kept. If this goes on, /clear starts a new one.")
	SessionReplaced = lang.Text("The agent could not load this conversation's earlier session, so a new one begins.")
	BackgroundEnded = lang.Text("So I am ending the agent's background work and timers in this conversation.")
)

// TaskSessionLost is for a named task, whose session is never replaced unasked.
func TaskSessionLost(l lang.Language, task string) string {
	return l.T("The agent could not load the session of the task `%s`, and it was not replaced. /clear starts the task afresh.", task)
}

// Retry follows why with the offer to run the turn again. The ticket is named where a
// bare /retry could mean another turn.
func Retry(l lang.Language, why, ticket string, ambiguous bool) (string, chat.Button) {
	button, typed := chat.Button{Label: l.T("Retry"), Command: "/retry " + ticket}, "/retry"
	if ambiguous {
		typed = "`" + button.Command + "`"
	}
	return why + "\n\n" + l.T("Send %s to run it.", typed), button
}

// Cancelled is empty where a command has answered already.
func Cancelled(l lang.Language, reason agentpb.CancelReason) string {
	switch reason {
	case agentpb.CancelReason_CANCEL_REASON_STEER:
		return l.T("Interrupted, to take in your new message.")
	case agentpb.CancelReason_CANCEL_REASON_CLEAR:
		return ""
	case agentpb.CancelReason_CANCEL_REASON_TIMEOUT:
		return l.T("This ran past the channel's time limit and was stopped.")
	case agentpb.CancelReason_CANCEL_REASON_STOPPED:
		return l.T("This was interrupted because the channel was stopped.")
	case agentpb.CancelReason_CANCEL_REASON_SHUTDOWN:
		return l.Of(Interrupted)
	case agentpb.CancelReason_CANCEL_REASON_REVOKED:
		return l.T("This was stopped, since access has been revoked.")
	default:
		return l.T("Stopped.")
	}
}

// Completed is empty unless the answer may be incomplete.
func Completed(l lang.Language, result *agentpb.Result) string {
	switch reason := result.GetStopReason(); {
	case result.GetTruncated():
		return l.T("The answer was too long, and is cut off here.")
	case reason == "max_tokens", reason == "max_turn_requests":
		return l.T("The agent stopped at its own limit. Ask it to go on.")
	case reason == "refusal":
		return l.T("The agent declined to go on.")
	default:
		return ""
	}
}

// Failure shows the daemon's message. It can quote an agent, so all of it is literal
// text, but for the commands between backticks, which become code.
func Failure(failure *agentpb.Failure) string {
	message := cmp.Or(failure.GetTranslated(), failure.GetMessage())
	pieces := strings.Split(message, "`")
	if len(pieces)%2 == 0 || strings.Contains(message, "``") {
		return render.Escape(message)
	}
	for i, piece := range pieces {
		if pieces[i] = render.Escape(piece); i%2 == 1 {
			pieces[i] = render.Span(piece)
		}
	}
	return strings.Join(pieces, "")
}

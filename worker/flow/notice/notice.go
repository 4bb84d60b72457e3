// Package notice is what a chat is told about a turn that did not simply answer. It is Markdown.
package notice

import (
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// Why a turn did not run, or did not finish.
const (
	NotStarted  = "This could not be started. The operator's log has the cause."
	BrokeOff    = "The turn broke off. The operator's log has the cause."
	NotStored   = "The answer could not be stored. The operator's log has the cause."
	NotAdmitted = "This did not run, since access has been revoked."
	Stale       = "This came while I was away, too long ago to run unasked."
	Interrupted = "This was interrupted by a restart, and may be partly done."
	NoAnswer    = "The agent finished without an answer."
)

// What became of a session.
const (
	SessionKept     = "The conversation could not be loaded just now, and is kept. If this goes on, /clear starts a new one."
	SessionReplaced = "The agent could not load this conversation's earlier session, so a new one begins."
)

// TaskSessionLost is for a named task, whose session is never replaced unasked.
func TaskSessionLost(task string) string {
	return "The agent could not load the session of the task `" + task + "`, and it was not replaced. /clear starts the task afresh."
}

// Retry follows why with the offer to run the turn again. The ticket is named where a
// bare /retry could mean another turn.
func Retry(why, ticket string, ambiguous bool) (string, chat.Button) {
	button, typed := chat.Button{Label: "Retry", Command: "/retry " + ticket}, "/retry"
	if ambiguous {
		typed = "`" + button.Command + "`"
	}
	return why + "\n\nSend " + typed + " to run it.", button
}

// Cancelled is empty where a command has answered already.
func Cancelled(reason agentpb.CancelReason) string {
	switch reason {
	case agentpb.CancelReason_CANCEL_REASON_STEER:
		return "Interrupted, to take in your new message."
	case agentpb.CancelReason_CANCEL_REASON_CLEAR:
		return ""
	case agentpb.CancelReason_CANCEL_REASON_TIMEOUT:
		return "This ran past the channel's time limit and was stopped."
	case agentpb.CancelReason_CANCEL_REASON_STOPPED:
		return "This was interrupted because the channel was stopped."
	case agentpb.CancelReason_CANCEL_REASON_REVOKED:
		return "This was stopped, since access has been revoked."
	default:
		return "Stopped."
	}
}

// Completed is empty unless the answer may be incomplete.
func Completed(result *agentpb.Result) string {
	switch reason := result.GetStopReason(); {
	case result.GetTruncated():
		return "The answer was too long, and is cut off here."
	case reason == "max_tokens", reason == "max_turn_requests":
		return "The agent stopped at its own limit. Ask it to go on."
	case reason == "refusal":
		return "The agent declined to go on."
	default:
		return ""
	}
}

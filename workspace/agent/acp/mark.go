package acp

// Mark is what an agent says in its own way, because the protocol has no words for it.
type Mark struct {
	Kind MarkKind
	// Cause, Attempt and Attempts describe a retry, as far as the agent does.
	Cause             string
	Attempt, Attempts int
}

// MarkKind is the meaning of a Mark.
type MarkKind int

// The kinds of mark.
const (
	Unmarked      MarkKind = iota
	MarkRetry              // the model did not answer, and the agent tries again
	MarkFailed             // the model failed, though the turn will end as if all were well
	MarkErrorText          // the same, unless more text follows this update's
	MarkWhole              // this update's text is a message of its own
	MarkTasks              // something runs in the background
	MarkNoTasks            // nothing does any more
	MarkTimer              // the agent has set itself a timer
	MarkDone               // the agent has stopped working
)

// Dialect reads one agent's marks.
type Dialect interface {
	// Annotate returns the update with its mark, or in the protocol's own form.
	Annotate(Update) Update
	// Notification reads one that is no part of the protocol.
	Notification(method, params string) Mark
}

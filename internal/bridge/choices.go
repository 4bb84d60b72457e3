package bridge

// The choices of an interaction, besides Allow and Deny.
const (
	// AllowEdits allows an edit, and the turn's later ones inside the workspace.
	AllowEdits = "allow-edits"
	// Answer comes with a question's answer, and Skip goes on to the next question.
	Answer = "answer"
	Skip   = "skip"
)

// The grants that an outcome can name. Any other is a pattern.
const (
	GrantCommand = "command"
	GrantEdits   = "edits"
)

package chat

import "context"

// Viewer is an adapter that draws the agent's work itself, as the web chat does. It
// works only for a built-in adapter, since none of this crosses to a plugin.
type Viewer interface {
	// SetOverview is called once, before Connect. It gives the way to read how a
	// sender's chat stands.
	SetOverview(read func(ctx context.Context, from Envelope) (Overview, error))
	// ShowActivity takes a turn's whole activity after each change, in order. It may
	// wait only once the turn has ended.
	ShowActivity(ctx context.Context, activity Activity) error
}

// Overview is what one sender has in a chat.
type Overview struct {
	// Tasks begins with the ordinary conversation, whose name is "".
	Tasks []Task `json:"tasks"`
	// Named is true if the channel lets a sender start named tasks.
	Named    bool      `json:"named,omitempty"`
	Commands []Command `json:"commands"`
}

// Task is one of a sender's open conversations.
type Task struct {
	Name string `json:"name"`
	// Session is "" until the next turn opens one.
	Session  string `json:"session,omitempty"`
	Selected bool   `json:"selected,omitempty"`
}

// Command is a chat command, as its help shows it.
type Command struct {
	Name string `json:"name"`
	Args string `json:"args,omitempty"`
	Help string `json:"help"`
}

// Activity is what the agent has done in a turn so far. Its text is masked.
type Activity struct {
	Turn string `json:"turn"`
	// Messages are those that the turn answers.
	Messages []MessageID `json:"messages,omitempty"`
	// Session is "" unless the turn is one of a task's own.
	Session string `json:"session,omitempty"`
	Todos   []Todo `json:"todos,omitempty"`
	Steps   []Step `json:"steps,omitempty"`
	// Earlier counts the steps before Steps, which were left out.
	Earlier int `json:"earlier,omitempty"`
	// Notice says why nothing happens just now, if the agent has said so.
	Notice string `json:"notice,omitempty"`
	// Waiting has the IDs of the requests that a person has yet to answer.
	Waiting []string `json:"waiting,omitempty"`
	// Ended is "" while the turn runs.
	Ended EventType `json:"ended,omitempty"`
}

// Todo is an entry of the agent's todo list.
type Todo struct {
	Text string `json:"text"`
	// Status is "pending", "in_progress" or "completed".
	Status string `json:"status"`
}

// Step is a tool call with what came of it. A text that was cut says so.
type Step struct {
	Tool
	Output string `json:"output,omitempty"`
}

// Form lets a Viewer ask a question with fields in place of buttons. The answer is
// Command, a space, and then the text that was typed, or else the numbers of the
// chosen options from 1, as in "#1,3".
type Form struct {
	Command  string   `json:"command"`
	Options  []Option `json:"options,omitempty"`
	Multiple bool     `json:"multiple,omitempty"`
	// Text is true if the answer may be typed.
	Text bool `json:"text,omitempty"`
}

// Option is one answer that a Form offers.
type Option struct {
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
}

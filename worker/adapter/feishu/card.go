package feishu

import (
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// card is a message card of schema 2.0.
type card struct {
	Schema string `json:"schema"`
	Config struct {
		// Shared lets the card be edited.
		Shared      bool `json:"update_multi"`
		Forwardable bool `json:"enable_forward"`
	} `json:"config"`
	Body struct {
		Elements []element `json:"elements"`
	} `json:"body"`
}

type element struct {
	Tag       string     `json:"tag"`
	Content   string     `json:"content,omitempty"`
	Text      *element   `json:"text,omitempty"`
	Type      string     `json:"type,omitempty"`
	Behaviors []behavior `json:"behaviors,omitempty"`
	Wrapping  string     `json:"flex_mode,omitempty"`
	Width     string     `json:"width,omitempty"`
	Columns   []element  `json:"columns,omitempty"`
	Elements  []element  `json:"elements,omitempty"`
}

type behavior struct {
	Type  string `json:"type"`
	Value action `json:"value"`
}

// action comes back with a press, which itself says nothing of thread or group.
type action struct {
	Command string        `json:"command"`
	Group   bool          `json:"group,omitempty"`
	Thread  chat.ThreadID `json:"thread,omitempty"`
	Root    string        `json:"root,omitempty"`
}

// cardOf serves for plain text too: a text message would read tags such as <at>.
func cardOf(to chat.Target, part chat.Part) string {
	c := card{Schema: "2.0"}
	c.Config.Shared, c.Config.Forwardable = true, len(part.Buttons) == 0
	text := element{Tag: "markdown", Content: part.Text}
	if part.Plain {
		text = element{Tag: "div", Text: plainText(part.Text)}
	}
	c.Body.Elements = []element{text}
	if len(part.Buttons) > 0 {
		c.Body.Elements = append(c.Body.Elements, buttonRow(to, part.Buttons))
	}
	return string(wire.Encode(c))
}

func buttonRow(to chat.Target, buttons []chat.Button) element {
	row := element{Tag: "column_set", Wrapping: "flow"}
	for _, b := range buttons {
		value := action{Command: b.Command, Group: to.Group, Thread: to.Thread, Root: to.Handle}
		button := element{Tag: "button", Type: "default", Text: plainText(b.Label), Behaviors: []behavior{{"callback", value}}}
		row.Columns = append(row.Columns, element{Tag: "column", Width: "auto", Elements: []element{button}})
	}
	return row
}

func plainText(text string) *element { return &element{Tag: "plain_text", Content: text} }

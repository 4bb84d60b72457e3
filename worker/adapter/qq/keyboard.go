package qq

import (
	"slices"
	"strconv"

	"github.com/chanfleet/chanfleet/worker/chat"
)

const maxRows, perRow = 5, 3

type keyboard struct {
	Content struct {
		Rows []row `json:"rows"`
	} `json:"content"`
}

type row struct {
	Buttons []button `json:"buttons"`
}

type button struct {
	ID   string `json:"id"`
	Look struct {
		Label   string `json:"label"`
		Visited string `json:"visited_label"`
		Style   int    `json:"style"`
	} `json:"render_data"`
	Action struct {
		Type       int `json:"type"`
		Permission struct {
			Type int `json:"type"`
		} `json:"permission"`
		Command string `json:"data"`
		// Fallback is shown by an app that is too old for buttons.
		Fallback string `json:"unsupport_tips"`
	} `json:"action"`
}

// newKeyboard returns nil for no buttons. Anyone may press: the gate decides.
func newKeyboard(offered []chat.Button) *keyboard {
	const callback, anyone = 1, 2
	if len(offered) == 0 {
		return nil
	}
	buttons := make([]button, min(len(offered), maxRows*perRow))
	for i := range buttons {
		b, from := &buttons[i], offered[i]
		b.ID, b.Look.Label, b.Look.Visited = strconv.Itoa(i+1), from.Label, from.Label
		b.Action.Type, b.Action.Permission.Type = callback, anyone
		b.Action.Command, b.Action.Fallback = from.Command, "Send "+from.Command
	}
	k := &keyboard{}
	for chunk := range slices.Chunk(buttons, perRow) {
		k.Content.Rows = append(k.Content.Rows, row{chunk})
	}
	return k
}

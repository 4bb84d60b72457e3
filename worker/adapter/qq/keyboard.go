package qq

import (
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const maxRows, perRow, maxLabel = 5, 3, 10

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
func newKeyboard(offered []chat.Button, language lang.Language) *keyboard {
	const callback, anyone = 1, 2
	if len(offered) == 0 {
		return nil
	}
	buttons := make([]button, min(len(offered), maxRows*perRow))
	labels := shortLabels(offered)
	for i := range buttons {
		b, from := &buttons[i], offered[i]
		b.ID, b.Look.Label, b.Look.Visited = strconv.Itoa(i+1), labels[i], labels[i]
		b.Action.Type, b.Action.Permission.Type = callback, anyone
		b.Action.Command, b.Action.Fallback = from.Command, language.T("Send %s", from.Command)
	}
	k := &keyboard{}
	for chunk := range slices.Chunk(buttons, perRow) {
		k.Content.Rows = append(k.Content.Rows, row{chunk})
	}
	return k
}

// shortLabels cuts each label to what a button holds. Where two would then read the
// same, they keep their ends, in which they differ.
func shortLabels(buttons []chat.Button) []string {
	starts := make([]string, len(buttons))
	for i, b := range buttons {
		if starts[i] = b.Label; utf8.RuneCountInString(b.Label) > maxLabel {
			starts[i] = fmt.Sprintf("%.*s…", maxLabel-1, b.Label)
		}
	}
	labels := slices.Clone(starts)
	for i, b := range buttons {
		if whole := []rune(b.Label); len(whole) > maxLabel && (slices.Contains(starts[:i], starts[i]) || slices.Contains(starts[i+1:], starts[i])) {
			labels[i] = "…" + string(whole[len(whole)-maxLabel+1:])
		}
	}
	return labels
}

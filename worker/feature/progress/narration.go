package progress

import (
	"strings"

	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
)

// FoldNarration sets what the agent said before its last tool call apart from its answer.
// If it said nothing afterwards, that was the answer.
func FoldNarration(t *turn.Turn, m *outbox.Message) {
	narration := t.Narration()
	if answer, ok := strings.CutPrefix(m.Text, narration); ok && strings.TrimSpace(answer) != "" {
		m.Folded, m.Text = narration, answer
	}
}

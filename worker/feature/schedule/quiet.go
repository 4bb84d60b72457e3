package schedule

import (
	"strings"

	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
)

// silence is the answer of a run that has nothing to report.
const silence = "NO_REPLY"

// Hush empties the answer of a recurring run that has nothing to report. The notice of a
// failure is no part of the answer, so it still goes out.
func Hush(t *turn.Turn, answer *outbox.Message) {
	if t.Origin == turn.FromSchedule && t.Quiet && isSilent(t.Text()) {
		answer.Text, answer.Folded = "", ""
	}
}

// isSilent goes by the last line, since an agent talks while it works.
func isSilent(answer string) bool {
	answer = strings.TrimSpace(answer)
	return answer == "" || strings.Trim(answer[strings.LastIndexByte(answer, '\n')+1:], " *`\"[].。") == silence
}

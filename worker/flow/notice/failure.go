package notice

import (
	"cmp"
	"strings"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/render"
)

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

package routes

import (
	"net/http"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/workspace/agent"
)

// turns lists and stops the turns that chats have started.
type turns struct{ agents *agent.Runtime }

func (t turns) mount(r router) {
	r.handle("GET /daemon/turns", t.list)
	r.handle("POST /daemon/turns/{channel}/{turn}/stop", t.stop)
}

func (t turns) list(w http.ResponseWriter, _ *http.Request) error {
	var result api.Turns
	for _, turn := range t.agents.Turns() {
		if turn.Channel != "" {
			result.Turns = append(result.Turns, api.Turn{
				ID: turn.ID, ChannelName: turn.Channel, WorkspaceCwd: turn.Root, SessionID: turn.Session,
				ChatID: turn.Chat, SenderID: turn.Sender, StartedAt: turn.Started.UTC(), AwaitsPermission: turn.Waiting,
				SenderName: turn.SenderName, Text: turn.Excerpt, WaitsFor: turn.WaitsFor,
			})
		}
	}
	return reply(w, http.StatusOK, result)
}

func (t turns) stop(w http.ResponseWriter, r *http.Request) error {
	if channel := param(r, "channel"); channel == "" || !t.agents.StopTurn(channel, param(r, "turn")) {
		return api.Errorf(api.CodeTurnNotFound, "this turn is not running, and may have ended; see /daemon/turns")
	}
	return noContent(w, nil)
}

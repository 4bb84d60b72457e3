package routes

import (
	"context"
	"net/http"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/internal/body"
)

// Restarter is what a *restart.Coordinator does, which documents each method.
type Restarter interface {
	Restart(ctx context.Context, now bool) error
	CallOff() error
	State(context.Context) api.Restart
}

// restarts serves the daemon's restart.
type restarts struct{ restarter Restarter }

func (s restarts) mount(r router) {
	r.handle("GET /daemon/restart", s.get)
	r.handle("POST /daemon/restart", s.begin)
	r.handle("DELETE /daemon/restart", s.callOff)
}

func (s restarts) get(w http.ResponseWriter, r *http.Request) error {
	return reply(w, http.StatusOK, s.restarter.State(r.Context()))
}

func (s restarts) begin(w http.ResponseWriter, r *http.Request) error {
	var request api.RestartRequest
	if err := (body.Format{Code: api.CodeInvalidRequest, Example: `{"now":false}, or no body`, Strict: true}).Read(w, r, &request); err != nil {
		return err
	}
	if err := s.restarter.Restart(r.Context(), request.Now); err != nil {
		return err
	}
	return reply(w, http.StatusAccepted, s.restarter.State(r.Context()))
}

func (s restarts) callOff(w http.ResponseWriter, r *http.Request) error {
	if err := readNothing(w, r); err != nil {
		return err
	}
	return noContent(w, s.restarter.CallOff())
}

// issues tells of a restart that waits, failed or is due.
func (s restarts) issues(ctx context.Context) []api.Issue {
	var issue api.Issue
	switch state := s.restarter.State(ctx); {
	case state.Phase == api.RestartWaiting:
		issue = warning(api.IssueRestart, "daemon", "a restart waits for running turns (%d), and new messages wait for it; see `channel restart --help`", state.Turns)
	case state.Installed != "" && state.Error != "":
		issue = warning(api.IssueRestart, "daemon", "version %s is installed, but the last restart did not happen: %s", state.Installed, state.Error)
	case state.Installed != "":
		issue = warning(api.IssueRestart, "daemon", "a new build (%s) is installed, and %s is running; `channel restart` switches to it, and cuts no turn", state.Installed, state.Version)
	default:
		return nil
	}
	return []api.Issue{issue}
}

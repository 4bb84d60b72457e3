package routes

import (
	"net/http"

	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/internal/body"
	"github.com/chanfleet/chanfleet/workspace/agent/probe"
)

// agentCheck tries an agent in the daemon's environment, which a shell does not share.
type agentCheck struct {
	fleet   *manager.Manager
	secrets *redact.Set
}

func (a agentCheck) mount(r router) { r.handle("POST /daemon/agent-check", a.check) }

func (a agentCheck) check(w http.ResponseWriter, r *http.Request) error {
	var request api.AgentCheckRequest
	if err := (body.Format{Code: api.CodeInvalidRequest, Example: `{"channel":"ops"}`}).Read(w, r, &request); err != nil {
		return err
	}
	settings := a.fleet.Snapshot()
	channel, selected := a.fleet.Channel(request.Channel)
	if !selected {
		configured, err := settings.Channel(request.Channel)
		if err != nil {
			return api.Errorf(api.CodeInstanceNotFound, "%v", err)
		}
		channel = configured.Channel
	}
	command, err := probe.Agent(r.Context(), channel.Agent, channel.Cwd, settings.AgentEnv(channel.Cwd), a.secrets)
	result := api.AgentCheck{Name: command.Name, Path: command.Path}
	if err != nil {
		result.Problem = a.secrets.Bounded(err.Error(), maxMessage)
	}
	return reply(w, http.StatusOK, result)
}

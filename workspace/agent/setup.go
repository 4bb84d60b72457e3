package agent

import (
	"cmp"
	"context"
	"strings"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/interaction"
	"github.com/chanfleet/chanfleet/workspace/agent/pool"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
)

// setup is a session, and how it is to be set before a prompt. It alone decides a
// session's mode and model.
type setup struct {
	ref    pool.Ref
	policy interaction.Policy
	// mode and model are as a person wrote them, or empty.
	mode, model string
	toolUser    toolUser
	// language is that of the chat, for failures.
	language lang.Language
}

// ready loads the leased session and applies the setup.
func (s setup) ready(ctx context.Context, lease *pool.Lease, listener acp.Listener, replay bool) error {
	if err := lease.Load(ctx, listener, replay); err != nil {
		return err
	}
	state := lease.State()
	model, modelErr := pick(lang.Text("model"), s.model, state.Models)
	mode, modeErr := pick(lang.Text("mode"), s.wantedMode(state.Modes), state.Modes)
	if err := cmp.Or(modelErr, modeErr); err != nil {
		return err
	}
	return lease.Choose(mode, model)
}

// wantedMode is an operator's choice, or else the mode in which the agent asks, so that
// the policy sees every request. Empty means the mode that the session began in.
func (s setup) wantedMode(modes acp.Menu) string {
	switch {
	case s.policy.ReadOnly:
	case s.mode != "":
		return s.mode
	case s.policy.Mode == config.ApprovalAuto:
		return preset.AutoMode(modes)
	}
	return preset.AskingMode(modes)
}

func pick(what lang.Text, name string, menu acp.Menu) (string, error) {
	const maxListed = 20
	id, found := menu.Find(name)
	if found || name == "" {
		return id, nil
	}
	remedy := lang.M("It offers no choice, so remove that setting.")
	if ids := menu.IDs(); len(ids) > 0 {
		remedy = lang.M("Choose one of: %s.", strings.Join(ids[:min(len(ids), maxListed)], ", "))
	}
	return "", refused(lang.M("The agent has no %s %q. %s", what, name, remedy))
}

// options lists what a session offers, with the setup's choices as the current ones;
// the next turn applies them. A choice that the agent no longer offers is left out,
// so that another can be made. A running turn is neither waited for nor disturbed.
func (e *engine) options(ctx context.Context, s setup) (*agentpb.SessionOptions, error) {
	lease, state, err := e.pool.Peek(ctx, s.ref)
	var audio bool
	if lease != nil {
		defer lease.Release()
		err = lease.Load(ctx, e.sessions.get(s.ref), false)
		state, audio = lease.State(), err == nil && lease.Agent().Capabilities.Prompt.Audio
	}
	return &agentpb.SessionOptions{Audio: audio, Models: offered(state.Models, s.model), Modes: offered(state.Modes, s.wantedMode(state.Modes))}, err
}

func offered(menu acp.Menu, wanted string) (list []*agentpb.Option) {
	chosen, _ := menu.Find(wanted)
	for _, choice := range menu.Choices {
		list = append(list, &agentpb.Option{Id: choice.ID, Name: choice.Name, Current: choice.ID == cmp.Or(chosen, menu.Current)})
	}
	return list
}

package wizard

import (
	"cmp"
	"context"
	"errors"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
	"github.com/chanfleet/chanfleet/workspace/agent/probe"
)

// chooseAgent takes the agent that is named, or else one that is installed, and tries it.
func (w *wizard) chooseAgent(ctx context.Context, d *draft) error {
	agent, err := w.setup.Settings.Agent(w.root)
	if d.keys["agent"] != nil {
		var ch *config.Channel
		if ch, err = d.check(); err == nil {
			agent = ch.Agent
		}
	}
	if err != nil {
		return err
	}
	if agent.Preset == "" && agent.Command == "" {
		if agent.Preset, err = w.installedAgent(ctx); err != nil {
			return err
		}
		if len(agent.Args) == 0 && len(agent.Env) == 0 {
			d.keys["agent"] = agent.Preset // Installing another must not change this channel's.
		}
	}
	command, err := w.setup.ResolveAgent(w.root, agent)
	if err != nil {
		return err
	}
	w.screen.Say("Trying the agent %s...", command.Name)
	if _, err := probe.Agent(ctx, agent, w.root, w.setup.Settings.AgentEnv(w.root), w.screen.Secrets); err != nil && ctx.Err() == nil {
		w.screen.Explain("It does not work yet: ", err.Error())
		w.screen.Say("You can go on, and mend that later; `channel doctor` tries it again.")
	} else if err == nil {
		w.screen.Say("It starts and is logged in.")
	}
	return ctx.Err()
}

func (w *wizard) installedAgent(ctx context.Context) (string, error) {
	var installed []string
	for _, p := range preset.Presets() {
		if _, err := w.setup.ResolveAgent(w.root, config.Agent{Preset: p.Name}); err == nil && p.Name != preset.Practice {
			installed = append(installed, p.Name)
		}
	}
	switch {
	case len(installed) > 1 && w.screen.Attended():
		w.screen.Say("Which agent should answer?")
		i, err := w.screen.Choose(ctx, "Agent", installed)
		return installed[i], err
	case len(installed) > 0:
		return installed[0], nil
	}
	_, none := w.setup.ResolveAgent(w.root, config.Agent{})
	if !w.screen.Attended() {
		return "", errors.Join(none, errors.New("--agent practice uses the built-in one, which has no model"))
	}
	w.screen.Say("")
	w.screen.Explain("", none.Error())
	yes, err := w.screen.Confirm(ctx, "Use the built-in practice agent for now? It has no model.")
	if !yes {
		return "", cmp.Or(err, errors.New("no channel was added: install an agent, then run `channel add` again"))
	}
	w.screen.Say(`Once you have a real one, change this channel's "agent" in %s.`, w.setup.Home.Settings())
	return preset.Practice, nil
}

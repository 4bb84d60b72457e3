package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/internal/cli/local"
	"github.com/chanfleet/chanfleet/internal/program"
	"github.com/chanfleet/chanfleet/workspace"
	"github.com/chanfleet/chanfleet/workspace/agent/probe"
)

// roots lists each trusted workspace that a channel owns or may use, this folder first.
func roots(setup *local.Setup) (all []string) {
	used := map[string]bool{}
	for _, ch := range setup.Channels() {
		used[ch.Owner.Root] = true
		for _, w := range ch.Workspaces {
			used[w.Dir] = true
		}
	}
	for _, w := range setup.Settings.Workspaces() {
		if w.Trusted && used[w.Root] {
			all = append(all, w.Root)
		}
	}
	return all
}

// define describes the service for these settings and this shell.
func (s Service) define(o Options) (Definition, error) {
	folders := roots(s.Setup)
	if len(folders) == 0 {
		return Definition{}, errors.New("no trusted folder has a channel: run `channel add`, or `channel trust` where your settings are")
	}
	serve, err := program.Find()
	if err != nil {
		return Definition{}, err
	}
	d := Definition{Command: []string{serve}, Dir: folders[0]}
	for _, root := range folders {
		d.Command = append(d.Command, "--workspace="+root)
	}
	d.Command = append(d.Command, o.Flags...)
	if strings.ContainsAny(d.Dir+s.Setup.Home.Dir, "\r\n") {
		return Definition{}, errors.New("a service's folders cannot have a line break in their paths: rename them")
	}
	d.Env, err = environ(s.Setup.Home, s.Setup.Settings, o.Env)
	return d, err
}

// rehearse tries serve and each agent as the service would run them.
func (s Service) rehearse(ctx context.Context, d Definition, o Options) error {
	env := whole(d.Env)
	registry, err := workspace.NewRegistry(workspace.Options{Home: s.Setup.Home, Folders: roots(s.Setup), Environ: env, Token: local.Token(s.Setup.Home)})
	if err != nil {
		return err
	}
	snapshot := registry.Load()
	selection, _ := snapshot.Startup() // Doctor reports what is skipped.
	named := slices.ContainsFunc(o.Flags, func(flag string) bool { return strings.HasPrefix(strings.TrimLeft(flag, "-"), "channel") })
	if selection.IsZero() && !named {
		return fmt.Errorf(`no channel would start: add "serve": {"channels": ["%s"]} to %s`, strings.Join(snapshot.Names(), `", "`), s.Setup.Home.Settings())
	}
	check := exec.CommandContext(ctx, d.Command[0], append([]string{"--check"}, d.Command[1:]...)...)
	check.Dir, check.Env = d.Dir, env
	if said, err := check.CombinedOutput(); err != nil {
		return fmt.Errorf("serve would not start as a service:\n%s", cmp.Or(strings.TrimSpace(string(said)), err.Error()))
	}
	tried := map[string]bool{}
	for _, ch := range snapshot.Channels() {
		key := fmt.Sprint(ch.Cwd, ch.Agent)
		if starts := named || selection.All || slices.Contains(selection.Names, ch.Name); !starts || ch.Err != nil || tried[key] {
			continue
		}
		tried[key] = true
		if err := s.tryAgent(ctx, ch, snapshot.AgentEnv(ch.Cwd)); err != nil {
			return err
		}
	}
	return nil
}

func (s Service) tryAgent(ctx context.Context, ch workspace.Channel, env []string) error {
	command, err := probe.Agent(ctx, ch.Agent, ch.Cwd, env, s.Screen.Secrets)
	if err == nil {
		s.Screen.Say("The agent %s starts in %s, and is logged in, as the service will run it.", command.Name, ch.Cwd)
		return nil
	}
	if _, here := probe.Agent(ctx, ch.Agent, ch.Cwd, s.Setup.Settings.AgentEnv(ch.Cwd), s.Screen.Secrets); here != nil {
		return fmt.Errorf("the agent of %q does not work: %w", ch.Name, err)
	}
	return fmt.Errorf("the agent of %q works in this shell, but would not in the service: %w\n"+
		"It needs a variable from your shell's profile. Name that with `channel service install --env NAME`", ch.Name, err)
}

package daemon

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/chanfleet/chanfleet/internal/child"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/restart"
	"github.com/chanfleet/chanfleet/internal/version"
	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/routes"
	"github.com/chanfleet/chanfleet/routes/console"
	"github.com/chanfleet/chanfleet/routes/metrics"
	"github.com/chanfleet/chanfleet/supervisor"
	"github.com/chanfleet/chanfleet/workspace"
	"github.com/chanfleet/chanfleet/workspace/agent"
)

// parts are the daemon's components, joined up and not yet running.
type parts struct {
	registry *workspace.Registry
	agents   *agent.Runtime
	fleet    *manager.Manager
	restarts *restart.Coordinator
	api      *routes.Handler
}

func assemble(ctx context.Context, o Options, h home.Home, url string, process *restart.Process, out output) (p *parts, err error) {
	p = &parts{}
	p.registry, err = workspace.NewRegistry(workspace.Options{Home: h, Folders: o.Workspaces, Trust: o.Trust, Token: o.Token, Log: out.log})
	if err != nil {
		return nil, err
	}
	if process.Fleet() == nil { // Nobody is there to answer after a restart.
		if err := offerTrust(ctx, o, p.registry); err != nil {
			return nil, err
		}
	}
	figures := metrics.New()
	p.agents = agent.New(agent.Config{
		Home: h, Workspaces: p.registry.Roots(), Log: out.log, Secrets: out.secrets, Work: p.registry.Work, TurnEnded: figures.TurnEnded,
		Environment: func(root string, agent config.Agent) []string { return agent.Environ(p.fleet.AgentEnv(root)) },
		IdleAgents:  o.IdleAgents,
		Timings:     agent.Timings{Permission: o.PermissionTimeout},
	})
	ledger := child.Ledger{Dir: filepath.Join(h.Dir, "workers")}
	if err := errors.Join(ledger.Sweep(), p.agents.Sweep()); err != nil {
		return nil, errors.Join(fmt.Errorf("end what a killed daemon left running: %w", err), p.close())
	}
	workers := &supervisor.Config{
		Program: process.Programs.Worker, Version: version.String(), Spawn: supervisor.Spawner(ledger), Timeouts: supervisor.DefaultTimeouts(),
		Secrets: out.secrets, Log: out.log, Stderr: out.lines, LogFormat: o.LogFormat, LogLevel: o.LogLevel,
	}
	p.fleet = manager.New(manager.Config{
		Home: h, URL: url, Selection: o.Selection, Handover: process.Fleet(), CheckWorker: workers.Check, Registry: p.registry, Agents: p.agents,
		NewWorker: func(spec supervisor.Spec) manager.Worker { return supervisor.New(workers, spec) },
		Restart:   supervisor.DefaultPolicy(), Timeouts: manager.DefaultTimeouts(), Secrets: out.secrets, Log: out.log,
	})
	p.restarts = restart.NewCoordinator(restart.Config{Process: process, Fleet: p.fleet, Agents: p.agents, Secrets: out.secrets, Log: out.log})
	api := routes.Config{
		Token: o.Token, RequireAuth: o.RequireAuth, Hostname: o.Hostname, Restarter: p.restarts,
		Fleet: p.fleet, Agents: p.agents, Registry: p.registry, Metrics: figures, Secrets: out.secrets, Log: out.log,
	}
	if !o.NoWeb {
		api.Console, api.Logins = console.Handler(), h.Browsers()
	}
	p.api = routes.New(api)
	return p, nil
}

// close comes after the workers have stopped.
func (p *parts) close() error {
	defer p.registry.Close()
	return p.agents.Close()
}

package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"

	"github.com/chanfleet/chanfleet/internal/catalog"
	"github.com/chanfleet/chanfleet/internal/cli/bot"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/workspace"
	"github.com/chanfleet/chanfleet/workspace/agent/launch"
	"github.com/chanfleet/chanfleet/workspace/agent/probe"
)

func (e *exam) channels(ctx context.Context) {
	wanted := func(name string) bool { return ctx.Err() == nil && (e.Only == "" || e.Only == name) }
	about := func(name string) func(Finding) {
		return func(f Finding) {
			f.Channel = name
			e.Report(f)
		}
	}
	for _, ch := range slices.Concat(e.Setup.Channels(), e.Setup.Unread()) {
		if wanted(ch.Name) {
			e.channel(ctx, ch, about(ch.Name))
		}
	}
	ownerless := e.Setup.Ownerless()
	for _, name := range slices.Sorted(maps.Keys(ownerless)) {
		if wanted(name) {
			about(name)(fault("ownership", "%v", ownerless[name]))
		}
	}
}

func (e *exam) channel(ctx context.Context, ch workspace.Channel, report func(Finding)) {
	runs := e.Setup.Runs(ch)
	// A running service has its own environment and flags, which may mend either fault.
	serious := fault
	if runs {
		serious = func(check, format string, args ...any) Finding {
			return warning(check, format+"\nThe running service was started with what this shell lacks, or runs on earlier settings.", args...)
		}
	}
	if ch.Err != nil {
		report(serious("settings", "%v", ch.Err))
	} else {
		report(ok("settings", "%s, from %s", ch.Type, ch.File))
	}
	report(ok("ownership", "works in %s", ch.Owner.Root))
	_, untrusted := e.Setup.Settings.Find(ch.Owner.Root)
	if untrusted != nil {
		report(serious("trust", "%v", untrusted))
	} else {
		report(ok("trust", "that folder is trusted"))
	}
	if runs {
		report(e.liveState(ch.Name))
	} else if e.Setup.Service != nil {
		report(warning("service", "the running service does not have this channel: add it with `channel set`, or restart"))
	}
	if ch.Err != nil || untrusted != nil {
		if verdict, asked := e.daemonsAgent(ctx, ch.Name); asked {
			report(verdict)
		}
		return
	}
	for _, other := range e.Setup.Channels() {
		if other.Name != ch.Name && bot.Same(&ch.Channel, &other.Channel) {
			report(warning("settings", "%q is the same bot, so the two cannot run together: give each its own", other.Name))
		}
	}
	report(access(&ch.Channel))
	if proxy := cmp.Or(ch.Proxy, bot.Proxies(e.Setup, ch.Cwd).HTTPSProxy); proxy != "" {
		report(reach(ctx, proxy))
	}
	if !runs {
		report(e.credentials(ctx, &ch.Channel))
	}
	report(sandbox(ch.Agent.Sandbox))
	report(e.agent(ctx, &ch.Channel))
}

func sandbox(wanted config.Sandbox) Finding {
	switch lack := launch.SandboxNotice(); {
	case !wanted.On():
		return warning("sandbox", `off, so the agent can read Chanfleet's secrets: remove "sandbox": "off"`)
	case lack != "" && wanted.Level == config.SandboxWorkspace:
		return fault("sandbox", "%s", lack)
	case lack != "":
		return warning("sandbox", "%s", lack)
	case wanted.ReadOnly:
		return ok("sandbox", "%s, and the workspace is read-only", wanted.Level)
	}
	return ok("sandbox", "%s", wanted.Level)
}

func access(ch *config.Channel) Finding {
	switch typ, _ := catalog.Find(ch.Type); {
	case typ.OwnerOnly:
		return ok("access", "whoever has the daemon's token")
	case ch.SenderPolicy == config.Open:
		return warning("access", `anyone who finds the bot can run the agent: set "senderPolicy" to "pairing"`)
	case ch.SenderPolicy == config.Allowlist && len(ch.AllowedUsers)+len(ch.Operators) == 0:
		return warning("access", `nobody is let in: fill "allowedUsers", or set "senderPolicy" to "pairing"`)
	case ch.Approvals == config.ApprovalsOperators && len(ch.Operators) == 0:
		return warning("access", `only operators approve the agent's requests, and there is none: fill "operators", or pair with --operator`)
	}
	return ok("access", "senders: %s, groups: %s, operators: %d", ch.SenderPolicy, ch.GroupPolicy, len(ch.Operators))
}

func reach(ctx context.Context, proxy string) Finding {
	u, err := url.Parse(proxy)
	if err != nil || u.Host == "" {
		if u, err = url.Parse("http://" + proxy); err != nil { // A variable may leave the scheme out.
			return fault("proxy", "HTTPS_PROXY must be a URL, such as http://127.0.0.1:8080")
		}
	}
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme], "1080")
	conn, err := (&net.Dialer{Timeout: answerTime}).DialContext(ctx, "tcp", net.JoinHostPort(u.Hostname(), port))
	if err != nil {
		return fault("proxy", `%v: start the proxy, or correct "proxy" or HTTPS_PROXY`, err)
	}
	_ = conn.Close()
	return ok("proxy", "%s takes connections", u.Host)
}

// liveState stands in for a connection, which could evict the running bot.
func (e *exam) liveState(name string) Finding {
	for _, worker := range e.live.Workers {
		if !slices.Contains(worker.RequestedChannels, name) {
			continue
		}
		i := slices.IndexFunc(worker.Adapters, func(a api.Adapter) bool { return a.Name == name })
		switch {
		case worker.State == api.WorkerStarting:
			return warning("credentials", "the running service is still connecting: try again in a moment")
		case worker.State != api.WorkerRunning || i < 0:
			return fault("credentials", "its worker is %s (%s): run `channel reload`", worker.State, worker.Error)
		case worker.Adapters[i].State != api.AdapterConnected:
			return fault("credentials", "the running service is not connected: %s\nMend that, then run `channel reload`", worker.Adapters[i].Error)
		}
		return ok("credentials", "the running service is connected")
	}
	return warning("credentials", "not checked, because the service runs this bot and does not say how it is doing")
}

func (e *exam) credentials(ctx context.Context, ch *config.Channel) Finding {
	typ, _ := catalog.Find(ch.Type)
	if typ.OwnerOnly {
		return ok("credentials", "it needs none")
	}
	if twin, found := bot.Twin(e.Setup, ch); found {
		return warning("credentials", "not checked, because the running channel %q may be the same bot: give each its own", twin)
	}
	connected, err := bot.Connect(ctx, e.Setup, ch, e.Secrets)
	if err != nil {
		return fault("credentials", "%v\n%s", err, typ.Setup)
	}
	defer connected.Close()
	return ok("credentials", "connected as %s", connected.Account.Name)
}

// agent tries a channel's agent where it would run: in the daemon if that has the
// channel, since a service has another PATH and other variables than this shell.
func (e *exam) agent(ctx context.Context, ch *config.Channel) Finding {
	key := fmt.Sprint(ch.Cwd, ch.Agent)
	verdict, known := e.agents[key]
	if !known {
		verdict, known = e.daemonsAgent(ctx, ch.Name)
	}
	if !known {
		command, err := probe.Agent(ctx, ch.Agent, ch.Cwd, e.Setup.Settings.AgentEnv(ch.Cwd), e.Secrets)
		if verdict = ok("agent", "%s (%s) starts from this shell, and is logged in", command.Name, command.Path); err != nil {
			verdict = fault("agent", "%v", err)
		}
	}
	e.agents[key] = verdict
	return verdict
}

// daemonsAgent reports false if no daemon knows the channel, or it is too old to be asked.
func (e *exam) daemonsAgent(ctx context.Context, channel string) (_ Finding, asked bool) {
	if e.daemon == nil {
		return Finding{}, false
	}
	ctx, cancel := context.WithTimeout(ctx, probe.Timeout+answerTime)
	defer cancel()
	check, err := e.daemon.CheckAgent(ctx, channel)
	if refusal, refused := errors.AsType[*api.Error](err); refused && refusal.Status == http.StatusNotFound {
		return Finding{}, false
	}
	switch {
	case err != nil:
		return fault("agent", "the running service cannot be asked: %v", err), true
	case check.Problem != "":
		return fault("agent", "in the running service: %s\nIf it works in this shell, `channel service install` gives the service this PATH and these keys", check.Problem), true
	}
	return ok("agent", "%s (%s) starts in the running service, and is logged in", check.Name, check.Path), true
}

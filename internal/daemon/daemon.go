// Package daemon wires the registry, the agents, the manager and the routes into
// the serve process, and starts and stops them in order.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"

	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/idle"
	"github.com/chanfleet/chanfleet/internal/lease"
	"github.com/chanfleet/chanfleet/internal/logqueue"
	"github.com/chanfleet/chanfleet/internal/pluginhost"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/internal/restart"
	"github.com/chanfleet/chanfleet/internal/version"
	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/supervisor"
)

// output is the process's one way to stderr, which masks every known secret.
type output struct {
	secrets *redact.Set
	lines   io.Writer
	log     *slog.Logger
}

func newOutput(o Options) output {
	out := output{secrets: new(redact.Set)}
	out.lines = out.secrets.Writer(logqueue.New(os.Stderr, func(lines int) {
		out.log.Warn(logqueue.Dropped, "lines", lines)
	}))
	options := &slog.HandlerOptions{Level: o.LogLevel}
	if o.LogFormat == supervisor.LogJSON {
		out.log = slog.New(slog.NewJSONHandler(out.lines, options))
	} else {
		out.log = slog.New(slog.NewTextHandler(out.lines, options))
	}
	return out
}

// run serves until ctx ends. It has printed the error that it returns, since only
// it knows which secrets to mask.
func run(ctx context.Context, o Options) error {
	out := newOutput(o)
	slog.SetDefault(out.log) // Libraries that log by themselves pass the mask too.
	err := live(ctx, o, out)
	switch {
	case err == nil:
	case o.LogFormat == supervisor.LogJSON && !o.Check:
		out.log.Error("serve failed", "error", err)
	default:
		fmt.Fprintln(out.lines, "serve:", err)
	}
	return err
}

func serve(ctx context.Context, o Options, h home.Home, process *restart.Process, out output, end *outcome) (err error) {
	// The port comes first, so that a second daemon fails before it has touched a bot.
	listener, url, err := listen(o, process)
	if err != nil {
		return err
	}
	defer listener.Close()
	p, err := assemble(ctx, o, h, url, process, out)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.close()) }()
	withdraw, err := lease.Announce(h, url)
	if err != nil {
		return err
	}
	defer withdraw()

	out.log.Info("listening", "url", url, "version", version.String(), "pid", os.Getpid())
	if !isLoopback(listener.Addr()) && o.TLSCert == "" {
		out.log.Warn("the token crosses the network in the clear: use --tls-cert and --tls-key, or a proxy that has TLS")
	}
	ctx, stop := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer stop()
	helpers.Go(func() { idle.Run(ctx) })
	helpers.Go(func() {
		end.next = p.restarts.Run(ctx)
		stop()
	})
	helpers.Go(func() { heedHangups(ctx, o.Hangups, p.fleet, out.log, stop) })
	helpers.Go(func() {
		if err := p.fleet.Watch(ctx); err != nil {
			out.log.Warn("saved settings will need `channel reload`, because their files cannot be watched", "error", err)
		}
	})
	helpers.Go(func() {
		select {
		case <-p.fleet.Booted():
			end.booted = true
			offerLink(o, url, p.api, out)
			process.Programs.Sweep()
			pluginhost.SweepSockets()
			<-ctx.Done()
			out.log.Info("shutting down")
		case <-ctx.Done():
		}
	})

	// The API outlasts the fleet, so that it answers while turns drain.
	stopHTTP := serveHTTP(listener, p.api, out.log, stop)
	return errors.Join(p.fleet.Run(ctx), stopHTTP())
}

// heedHangups takes SIGHUP as a reload, unless it comes from our terminal closing.
func heedHangups(ctx context.Context, hangups <-chan os.Signal, fleet *manager.Manager, log *slog.Logger, stop func()) {
	hadTerminal := onTerminal()
	for {
		select {
		case <-ctx.Done():
			return
		case <-hangups:
		}
		if hadTerminal && !onTerminal() {
			stop()
		} else if _, err := fleet.Renew(ctx); err != nil {
			log.Warn("SIGHUP replaced no worker", "error", err)
		} else {
			log.Info("reloaded on SIGHUP")
		}
	}
}

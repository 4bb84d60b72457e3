package daemon

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/chanfleet/chanfleet/routes"
	"github.com/chanfleet/chanfleet/supervisor"
	"github.com/chanfleet/chanfleet/workspace"
)

func onTerminal() bool { return term.IsTerminal(syscall.Stderr) }

// attended reports whether a person can answer. A job in the background would be
// stopped for reading the terminal.
func attended() bool {
	foreground, err := unix.IoctlGetInt(syscall.Stdin, unix.TIOCGPGRP)
	return err == nil && foreground == syscall.Getpgrp() && onTerminal()
}

func offerTrust(ctx context.Context, o Options, registry *workspace.Registry) error {
	if o.Trust || !attended() {
		return nil
	}
	answered := make(chan error, 1)
	go func() { answered <- askTrust(os.Stdin, os.Stderr, registry) }() // A read of the terminal cannot be cancelled.
	select {
	case err := <-answered:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// askTrust asks about each untrusted workspace, and remembers a yes.
func askTrust(in io.Reader, out io.Writer, registry *workspace.Registry) error {
	answers := bufio.NewScanner(in)
	for _, w := range registry.Load().Workspaces() {
		if w.Trusted {
			continue
		}
		fmt.Fprintf(out, "Trust %q?\nIts settings and .env can run any program as you, and agents will work in it. [y/N] ", w.Root)
		if !answers.Scan() {
			return answers.Err()
		}
		if answer := strings.ToLower(strings.TrimSpace(answers.Text())); answer == "y" || answer == "yes" {
			if _, err := registry.Trust(w.Root); err != nil {
				return err
			}
		}
	}
	return nil
}

// offerLink keeps the login link out of collected logs, unless it was asked for.
func offerLink(o Options, url string, api *routes.Handler, out output) {
	if !o.Link && !onTerminal() {
		return
	}
	switch path := api.LoginPath(); {
	case path == "":
	case o.LogFormat == supervisor.LogJSON:
		fmt.Fprintf(out.lines, "{\"msg\":\"console login link\",\"url\":%q}\n", url+path)
	default:
		fmt.Fprintf(out.lines, "\nOpen the console with this link, which logs in once:\n\n  %s%s\n\n", url, path)
	}
}

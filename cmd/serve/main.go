// Serve is Chanfleet's daemon: it runs the agents, one worker for each workspace's
// channels, and the HTTP API that controls them.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/chanfleet/chanfleet/internal/daemon"
	"github.com/chanfleet/chanfleet/internal/version"
	"github.com/chanfleet/chanfleet/workspace/agent/practice"
)

func main() { os.Exit(run()) }

func run() int {
	if len(os.Args) == 2 && os.Args[1] == "practice-agent" {
		if err := practice.Run(context.Background(), os.Stdin, os.Stdout); err != nil {
			fmt.Fprintln(os.Stderr, "practice agent:", err)
			return 1
		}
		return 0
	}
	options, err := parseFlags(os.Args[1:])
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Print(usage)
		return 0
	case errors.Is(err, errVersion):
		fmt.Println("serve", version.String())
		return 0
	case err != nil:
		fmt.Fprintf(os.Stderr, "serve: %v\nRun `serve --help` for the flags.\n", err)
		return 2
	}
	options.Token = hideArgument(options.Token)

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	options.Hangups = hangups
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // A log reader that quits must not end the turns.

	if daemon.Run(ctx, options) != nil {
		return 1
	}
	return 0
}

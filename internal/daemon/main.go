package daemon

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/chanfleet/chanfleet/internal/version"
	"github.com/chanfleet/chanfleet/workspace/agent/practice"
)

// Main is the serve program, and returns its exit code.
func Main() int {
	if practice.Called() {
		return practice.Main()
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

	if run(ctx, options) != nil {
		return 1
	}
	return 0
}

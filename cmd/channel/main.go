// Channel is Chanfleet's command line: it sets bots up, controls the daemon, and
// can run channels without one.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/chanfleet/chanfleet/internal/cli"
	"github.com/chanfleet/chanfleet/workspace/agent/practice"
)

func main() { os.Exit(run()) }

func run() int {
	if practice.Called() {
		return practice.Main()
	}
	endings := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // nohup
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), endings...)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.

	if cli.Run(ctx, os.Args[1:]) != nil {
		return 1
	}
	return 0
}

package rpc

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/chanfleet/chanfleet/internal/version"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Main is the channel-worker program, and returns its exit code.
func Main() int {
	if slices.Equal(os.Args[1:], []string{"--version"}) {
		fmt.Println("channel-worker", version.String())
		return 0
	}
	if len(os.Args) == 3 && os.Args[1] == "--check-store" { // For `serve --check`.
		if err := store.Rehearse(os.Args[2]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
		return 0
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	if err := Serve(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "channel-worker:", err)
		return 1
	}
	return 0
}

// Command channel-worker runs one workspace's channels for serve, which starts it.
// Its --channel arguments only name it in a process list; settings come over gRPC.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/chanfleet/chanfleet/internal/version"
	"github.com/chanfleet/chanfleet/worker/rpc"
	"github.com/chanfleet/chanfleet/worker/store"
)

func main() {
	if slices.Equal(os.Args[1:], []string{"--version"}) {
		fmt.Println("channel-worker", version.String())
		return
	}
	if len(os.Args) == 3 && os.Args[1] == "--check-store" { // For `serve --check`.
		if err := store.Rehearse(os.Args[2]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	err := rpc.Serve(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "channel-worker:", err)
		os.Exit(1)
	}
}

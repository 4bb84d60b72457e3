// Command channel-worker runs one workspace's channels for serve, which starts it.
// Its --channel arguments only name it in a process list; settings come over gRPC.
package main

import (
	"os"

	"github.com/chanfleet/chanfleet/worker/rpc"
)

func main() { os.Exit(rpc.Main()) }

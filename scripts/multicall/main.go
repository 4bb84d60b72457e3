// Multicall is serve and channel-worker in one file, which make installs under both names.
// The two then share the pages of the libraries that both use, about 10 MB.
package main

import (
	"os"
	"path/filepath"

	"github.com/chanfleet/chanfleet/internal/daemon"
	"github.com/chanfleet/chanfleet/internal/program"
	"github.com/chanfleet/chanfleet/worker/rpc"
)

func main() {
	if filepath.Base(os.Args[0]) == program.Worker {
		os.Exit(rpc.Main())
	}
	os.Exit(daemon.Main())
}

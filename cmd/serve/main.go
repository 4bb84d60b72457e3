// Serve is Chanfleet's daemon: it runs the agents, one worker for each workspace's
// channels, and the HTTP API that controls them.
package main

import (
	"os"

	"github.com/chanfleet/chanfleet/internal/daemon"
)

func main() { os.Exit(daemon.Main()) }

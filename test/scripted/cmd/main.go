// The scripted agent as a program of its own, for use outside a Go test. Its
// arguments are those of scripted.Run.
package main

import (
	"os"

	"github.com/chanfleet/chanfleet/test/scripted"
)

func main() { os.Exit(scripted.Run(os.Args[1:])) }

// Package cli tests the channel command through the real binaries.
package cli

// Package interop holds Chanfleet against the real Qwen Code: its agent, its SDK
// and its CLI. `make interop` runs it, on Linux with Node 22 or later.
package interop

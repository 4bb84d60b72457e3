package supervisor

import "github.com/chanfleet/chanfleet/internal/pluginhost"

// SweepSockets removes the socket folders that killed daemons and workers left behind.
func SweepSockets() { pluginhost.SweepSockets() }

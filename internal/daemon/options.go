package daemon

import (
	"log/slog"
	"os"
	"time"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/supervisor"
)

// Options are the choices of serve's command line, which docs/fleet.md describes.
type Options struct {
	// Selection is nil unless channels were named.
	Selection         *api.Selection
	Workspaces        []string
	Trust             bool
	PermissionTimeout time.Duration
	IdleAgents        int

	Hostname        string
	Port            int
	Token           string
	RequireAuth     bool
	TLSCert, TLSKey string
	NoWeb, Link     bool

	LogFormat supervisor.LogFormat
	LogLevel  slog.Level

	// Check only finds out whether serve could start.
	Check bool

	// Hangups delivers SIGHUP.
	Hangups <-chan os.Signal
}

package daemon

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/supervisor"
	"github.com/chanfleet/chanfleet/workspace/agent"
)

const usage = `serve puts coding agents into chats, and runs the API that controls them.

Usage:
  serve [flags]

Examples:
  serve --channel all                     every channel of this folder
  serve --channel ops --channel docs --workspace ~/ops --workspace ~/docs
  serve                                   those in serve.channels, or none until "channel set"

What to run:
  --channel NAME       a channel that must start, or "all" (repeatable)
  --workspace DIR      a folder to work in; the first is primary (repeatable; default: this one)
  --trust              trust the workspaces for this run
  --idle-agents N      how many unused agent processes are kept (default 3)
  --permission-response-timeout-ms N
                       how long a permission request waits before it is denied (default 600000)

HTTP:
  --hostname HOST      address to listen on (default 127.0.0.1)
  --port N             port to listen on; 0 picks a free one (default 4170)
  --token TOKEN        bearer token (default: $CHANFLEET_TOKEN, $QWEN_SERVER_TOKEN, or a generated one)
  --require-auth       ask for the token on /health too
  --tls-cert FILE, --tls-key FILE
                       serve HTTPS with this PEM certificate and key
  --no-web             leave out the web console
  --link               print a login link for the console, even if stderr is no terminal

Output:
  --log-format FORMAT  text or json (default text)
  --log-level LEVEL    debug, info, warn or error (default info)
  --check              check the programs, settings and stores for these flags, and start nothing
  --version, --help

SIGHUP reloads the settings. SIGTERM gives running turns 10 seconds, then stops.
`

var errVersion = errors.New("the version was asked for")

func parseFlags(args []string) (Options, error) {
	var o Options
	var channels []string
	flags := flag.NewFlagSet("serve", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Func("channel", "", appendTo(&channels))
	flags.Func("workspace", "", appendTo(&o.Workspaces))
	flags.BoolVar(&o.Trust, "trust", false, "")
	flags.IntVar(&o.IdleAgents, "idle-agents", agent.DefaultIdleAgents, "")
	permissionMs := flags.Uint("permission-response-timeout-ms", 600_000, "")
	flags.StringVar(&o.Hostname, "hostname", "127.0.0.1", "")
	flags.IntVar(&o.Port, "port", 4170, "")
	flags.StringVar(&o.Token, "token", "", "")
	flags.BoolVar(&o.RequireAuth, "require-auth", false, "")
	flags.StringVar(&o.TLSCert, "tls-cert", "", "")
	flags.StringVar(&o.TLSKey, "tls-key", "", "")
	flags.BoolVar(&o.NoWeb, "no-web", false, "")
	flags.BoolVar(&o.Link, "link", false, "")
	format := flags.String("log-format", string(supervisor.LogText), "")
	level := flags.String("log-level", "info", "")
	flags.BoolVar(&o.Check, "check", false, "")
	showVersion := flags.Bool("version", false, "")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	o.LogFormat, o.PermissionTimeout = supervisor.LogFormat(*format), time.Duration(*permissionMs)*time.Millisecond

	switch all := slices.Contains(channels, string(api.SelectAll)); {
	case *showVersion:
		return o, errVersion
	case flags.NArg() > 0: // Not quoted, since it may be a misplaced token.
		return o, errors.New("there is an argument without a flag: put --channel before each name")
	case o.Port < 0 || o.Port > 65535:
		return o, fmt.Errorf("--port is %d: give 1 to 65535, or 0 for a free one", o.Port)
	case o.IdleAgents < 1:
		return o, fmt.Errorf("--idle-agents is %d: give 1 or more", o.IdleAgents)
	case o.Hostname == "":
		return o, errors.New("--hostname is empty: give an address, or 0.0.0.0 for all")
	case (o.TLSCert == "") != (o.TLSKey == ""):
		return o, errors.New("--tls-cert and --tls-key go together: give both")
	case o.Link && o.NoWeb:
		return o, errors.New("--link leads to the console, which --no-web leaves out: drop one")
	case *permissionMs == 0 || *permissionMs > uint(maxPermissionWait.Milliseconds()):
		return o, fmt.Errorf("--permission-response-timeout-ms is %d: give 1 to %d", *permissionMs, maxPermissionWait.Milliseconds())
	case o.LogFormat != supervisor.LogText && o.LogFormat != supervisor.LogJSON:
		return o, fmt.Errorf("--log-format is %q: give text or json", *format)
	case o.LogLevel.UnmarshalText([]byte(*level)) != nil:
		return o, fmt.Errorf("--log-level is %q: give debug, info, warn or error", *level)
	case all && len(slices.Compact(slices.Clone(channels))) > 1:
		return o, errors.New("--channel all cannot stand beside names: give one or the other")
	case all:
		o.Selection = &api.Selection{Mode: api.SelectAll}
	case len(channels) > 0:
		o.Selection = &api.Selection{Mode: api.SelectNames, Names: channels}
	}
	return o, nil
}

const maxPermissionWait = 7 * 24 * time.Hour

func appendTo(list *[]string) func(string) error {
	return func(value string) error {
		if strings.TrimSpace(value) == "" {
			return errors.New("it is empty")
		}
		*list = append(*list, value)
		return nil
	}
}

// hideArgument returns a copy of secret, which is a piece of os.Args, and blots
// the original out. Go's os.Args share their bytes with the command line that ps
// shows to every user, and to the agents.
func hideArgument(secret string) string {
	kept := strings.Clone(secret)
	original := unsafe.Slice(unsafe.StringData(secret), len(secret))
	for i := range original {
		original[i] = '*'
	}
	return kept
}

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

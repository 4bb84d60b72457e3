// Package remote decides which daemon a command talks to, and with which token.
package remote

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/internal/cli/local"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/lease"
	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/routes/client"
	"github.com/chanfleet/chanfleet/workspace/settings"
)

const usualURL = "http://127.0.0.1:4170"

// ErrNoDaemon means that nothing names a daemon.
var ErrNoDaemon = errors.New("no daemon is running on this home: start `serve`, or name another with --daemon-url and --token")

// Search says where to look when no URL is given.
type Search int

// The searches.
const (
	// Named takes QWEN_DAEMON_URL, then the home's daemon.
	Named Search = iota
	// Anywhere is Named, and then the usual port if there is a token to offer it.
	Anywhere
	// LeaseFirst is Named, but whoever runs this home's channels comes first.
	LeaseFirst
	// HomeOnly takes the home's daemon.
	HomeOnly
)

// Address is a daemon and the token for it.
type Address struct {
	URL, Token string
	// Own is true if the home names the URL, and Guessed if nothing does.
	Own, Guessed bool
}

// Find completes what the flags give. The home's token goes only with the URL that
// the home names. It fails with ErrNoDaemon.
func Find(url, token string, search Search) (Address, error) {
	var own string
	var leased bool
	h, err := home.Locate()
	if err == nil { // A remote daemon needs no home.
		own, _ = lease.FindDaemon(h)
		var holder lease.Record
		if holder, leased, _ = lease.Inspect(h); leased && search == LeaseFirst {
			own = holder.URL
		}
	}
	if search != HomeOnly && (search != LeaseFirst || !leased) {
		url = cmp.Or(url, variable("QWEN_DAEMON_URL"))
	}
	a := Address{URL: strings.TrimRight(cmp.Or(url, own), "/"), Token: strings.TrimSpace(token)}
	for _, name := range settings.TokenVariables() {
		a.Token = cmp.Or(a.Token, variable(name))
	}
	switch {
	case a.URL == "" && search == Anywhere && a.Token != "" && !leased:
		a.URL, a.Guessed = usualURL, true
	case a.URL == "":
		return Address{}, ErrNoDaemon
	case a.URL == own:
		a.Own, a.Token = true, cmp.Or(a.Token, local.Token(h))
	}
	return a, nil
}

func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// Client returns a client of the daemon.
func (a Address) Client() (*client.Client, error) {
	config := client.Config{URL: a.URL, Token: a.Token}
	if a.Own {
		config.Transport = &http.Transport{} // This machine is not behind the proxy, which would see the token.
	}
	daemon, err := client.New(config)
	if err == nil && a.Token == "" {
		return nil, errors.New("there is no token for the daemon at " + a.URL + ": set CHANFLEET_TOKEN, or give --token")
	}
	return daemon, err
}

// Own returns a client of the home's daemon. Token may be empty.
func Own(token string) (*client.Client, error) {
	address, err := Find("", token, HomeOnly)
	if err != nil {
		return nil, err
	}
	return address.Client()
}

// LookEvery spaces the questions to a daemon that is on its way somewhere.
const LookEvery = 200 * time.Millisecond

// AwaitQuiet waits for a moment in which no turn runs, and tells each new count.
func AwaitQuiet(ctx context.Context, daemon *client.Client, tell func(turns int)) error {
	for told := 0; ; {
		turns, err := daemon.Turns(ctx)
		if err != nil || len(turns) == 0 {
			return err
		}
		if len(turns) != told {
			told = len(turns)
			tell(told)
		}
		if !routines.Sleep(ctx, LookEvery) {
			return context.Cause(ctx)
		}
	}
}

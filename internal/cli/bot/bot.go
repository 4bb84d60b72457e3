// Package bot talks to a channel's platform without a worker, to check a credential
// or to log in.
package bot

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpproxy"

	"github.com/chanfleet/chanfleet/internal/catalog"
	"github.com/chanfleet/chanfleet/internal/cli/local"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/worker"
	"github.com/chanfleet/chanfleet/worker/adapter"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/flow/reconnect"
)

// Connect checks a channel's credential, and takes no message. On some platforms it
// evicts a running bot, so ask Twin first. The caller closes the result.
func Connect(ctx context.Context, setup *local.Setup, ch *config.Channel, secrets *redact.Set) (*worker.Probe, error) {
	client, err := newClient(setup, ch)
	if err != nil {
		return nil, err
	}
	probe, err := worker.NewProbe(ctx, adapter.For(ch), ch, client, secrets)
	switch {
	case err == nil:
		return probe, nil
	case reconnect.Passing(err):
		return nil, fmt.Errorf("the platform cannot be reached: %w\nCheck the network, and the channel's proxy and baseUrl", err)
	}
	return nil, fmt.Errorf("the platform refuses the bot: %w", err)
}

// Same reports whether two channels act as one account.
func Same(a, b *config.Channel) bool { return account(a) != "" && account(a) == account(b) }

func account(ch *config.Channel) string {
	typ, _ := catalog.Find(ch.Type)
	return typ.Bot(func(key string) string { return gjson.GetBytes(ch.Options, key).String() })
}

func newClient(setup *local.Setup, ch *config.Channel) (*http.Client, error) {
	client, err := wire.NewClient(ch.Proxy)
	if err != nil {
		return nil, err
	}
	if transport, ok := client.Transport.(*http.Transport); ok && ch.Proxy == "" {
		route := Proxies(setup, ch.Cwd).ProxyFunc()
		transport.Proxy = func(r *http.Request) (*url.URL, error) { return route(r.URL) }
	}
	return client, nil
}

// Proxies returns the proxy variables as a workspace's worker has them, with its .env.
func Proxies(setup *local.Setup, root string) *httpproxy.Config {
	env := setup.Settings.AgentEnv(root)
	get := func(name string) string {
		for _, pair := range env { // Sorted, so capitals come first, as for net/http.
			if key, value, _ := strings.Cut(pair, "="); strings.EqualFold(key, name) && value != "" {
				return value
			}
		}
		return ""
	}
	return &httpproxy.Config{HTTPProxy: get("HTTP_PROXY"), HTTPSProxy: get("HTTPS_PROXY"), NoProxy: get("NO_PROXY")}
}

// Twin returns the name of a running channel that is, or may be, the same bot as ch.
// It may be if its settings cannot be read from here.
func Twin(setup *local.Setup, ch *config.Channel) (name string, found bool) {
	if typ, _ := catalog.Find(ch.Type); typ.OwnerOnly {
		return "", false
	}
	for _, other := range slices.Concat(setup.Channels(), setup.Unread()) {
		unclear := other.Err != nil && (other.Type == ch.Type || other.Type == "")
		if setup.Runs(other) && (unclear || Same(ch, &other.Channel)) {
			return other.Name, true
		}
	}
	return "", false
}

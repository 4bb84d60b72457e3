package github

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
)

const makeToken = "create a classic token with the notifications and repo scopes at github.com/settings/tokens"

func tokenRemedy(baseURL string) string {
	if isGitea(baseURL) {
		return makeGiteaToken
	}
	return makeToken
}

// credential is the token in the settings, or else the login of GitHub's CLI.
type credential struct {
	fixed, remedy string
	// host is the name under which gh knows the site.
	host  string
	hide  func(string)
	local atomic.Pointer[string]
}

func newCredential(o options, hide func(string)) (*credential, error) {
	switch token := o.Token; {
	case strings.HasPrefix(token, "github_pat_"):
		return nil, errors.New("a fine-grained token cannot read notifications: " + makeToken)
	case token != "":
		return &credential{fixed: token, remedy: tokenRemedy(o.BaseURL)}, nil
	case isGitea(o.BaseURL):
		return nil, errors.New(`"token" is empty: ` + makeGiteaToken)
	case !o.UseLocalGh:
		return nil, errors.New(`"token" is empty: ` + makeToken + `, or set "useLocalGh"`)
	}
	base, err := url.Parse(o.BaseURL)
	if err != nil || base.Scheme != "https" && !net.ParseIP(base.Hostname()).IsLoopback() {
		return nil, errors.New(`"useLocalGh" needs an https "baseUrl"`)
	}
	host := base.Host
	if base.Path == "" { // An API with a host of its own, unlike Enterprise Server's /api/v3.
		host = strings.TrimPrefix(host, "api.")
	}
	return &credential{host: host, hide: hide}, nil
}

func (c *credential) token(ctx context.Context) (string, error) {
	if c.fixed != "" {
		return c.fixed, nil
	}
	if known := c.local.Load(); known != nil {
		return *known, nil
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	gh := exec.CommandContext(ctx, "gh", "auth", "token", "--hostname", c.host)
	gh.WaitDelay = time.Second
	printed, err := gh.Output()
	if err != nil {
		return "", &chat.Error{Fault: chat.Unauthorized, Err: fmt.Errorf("gh gave no token (%w): %s", err, c.rejected())}
	}
	token := strings.TrimSpace(string(printed))
	c.hide(token)
	c.local.Store(&token)
	return token, nil
}

// rejected makes the next request ask gh again, and returns the remedy.
func (c *credential) rejected() string {
	if c.fixed != "" {
		return c.remedy
	}
	c.local.Store(nil)
	return "run `gh auth login --hostname " + c.host + "`"
}

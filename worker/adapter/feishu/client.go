package feishu

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// quotaPause is how often a used-up monthly quota is tried again.
const quotaPause = 10 * time.Minute

// codeNoCards is the refusal of a chat that takes no cards.
const codeNoCards = "230054"

// client makes Open Platform calls as one app.
type client struct {
	http                   *http.Client
	base, appID, appSecret string
	token                  *wire.Token
}

func newClient(config chat.Config, base, appID, appSecret string) *client {
	c := &client{http: config.HTTP, base: base, appID: appID, appSecret: appSecret}
	c.token = wire.NewToken(c.fetchToken, config.Hide)
	return c
}

func (c *client) fetchToken(ctx context.Context) (string, time.Duration, error) {
	var granted struct {
		Token   string `json:"tenant_access_token"`
		Seconds int    `json:"expire"`
	}
	err := c.logIn(ctx, "/open-apis/auth/v3/tenant_access_token/internal", map[string]string{"app_id": c.appID, "app_secret": c.appSecret}, &granted)
	return granted.Token, time.Duration(granted.Seconds) * time.Second, err
}

// logIn posts the app's credentials.
func (c *client) logIn(ctx context.Context, path string, credentials map[string]string, out any) error {
	_, err := wire.Do(ctx, c.http, wire.Request{URL: c.base + path, JSON: credentials, Refine: refine}, out)
	return wire.SignInError(err, `the app's credentials were rejected: check "clientId", "clientSecret" and "domain"`)
}

// do makes a request, whose URL is a path below /open-apis, with the access token.
func (c *client) do(ctx context.Context, r wire.Request, out any) error {
	r.URL, r.Refine, r.Header = c.base+"/open-apis"+r.URL, refine, http.Header{}
	if r.JSON != nil {
		r.Body, r.JSON, r.Timeout = wire.Encode(r.JSON), nil, 30*time.Second
		r.Header.Set("Content-Type", "application/json; charset=utf-8")
	}
	return c.token.Do(ctx, func(token string) error {
		r.Header = r.Header.Clone()
		r.Header.Set("Authorization", "Bearer "+token)
		_, err := wire.Do(ctx, c.http, r, out)
		return err
	})
}

// result is the wrapping of most answers.
type result[T any] struct {
	Data T `json:"data"`
}

// refine reads the code in an answer's body, which outranks its status.
func refine(answer *wire.Response, failure *chat.Error) *chat.Error {
	var said struct {
		Code    int    `json:"code"`
		Message string `json:"msg"`
	}
	if json.Unmarshal(answer.Body, &said) != nil || said.Code == 0 {
		return failure
	}
	failure = cmp.Or(failure, &chat.Error{Fault: chat.Refused})
	failure.Code, failure.Err = strconv.Itoa(said.Code), fmt.Errorf("code %d %.300q", said.Code, said.Message)
	switch said.Code {
	case 99991400, 230020: // the app's rate limit, and a chat's
		failure.Fault, failure.Wait = chat.Limited, wire.RetryAfter(http.Header{"Retry-After": answer.Header.Values("X-Ogw-Ratelimit-Reset")})
	case 11232, 11233, 11247: // limits on sending
		failure.Fault, failure.Wait = chat.Limited, time.Second
	case 99991403:
		failure.Fault, failure.Wait = chat.Limited, quotaPause
		failure.Err = fmt.Errorf("the organisation has used up this month's API calls: upgrade its plan, or wait for the 1st (%w)", failure.Err)
	case 11205:
		failure.Err = fmt.Errorf("the app has no bot yet: add the Bot feature and publish a version, then try again (%w)", failure.Err)
	case 230028:
		failure.Err = fmt.Errorf("the organisation's audit refuses this text, as it may for an email address or a phone number (%w)", failure.Err)
	case 99991661, 99991663, 99991664, 99991665, 99991671: // the access token
		failure.Fault = chat.Unauthorized
	case 230025, 230099: // the card is too large, or cannot be built
		failure.Fault = chat.BadMarkup
	case 1, 1500, 2200, 5000, 10101, 55001, 1000040343, 230049: // internal errors, and a send that is still under way
		failure.Fault = chat.Passing
	case 99991672, 230027:
		failure.Err = fmt.Errorf("the app lacks a permission: grant it and publish a version (%w)", failure.Err)
	}
	return failure
}

// isGone reports whether a call failed because its message is out of reach:
// recalled, hidden from the bot, deleted or about to destroy itself.
func isGone(err error) bool {
	return wire.HasCode(err, "230011", "230050", "230110", "231003", "230111")
}

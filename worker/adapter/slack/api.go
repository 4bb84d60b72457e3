package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const callTimeout = 30 * time.Second

// api is the Web API.
type api struct {
	http               *http.Client
	base               *url.URL
	botToken, appToken string
}

func (a *api) call(ctx context.Context, method string, arguments url.Values, out any) error {
	return a.callAs(ctx, a.botToken, "botToken", method, arguments, out)
}

// callAs sends a form, which every method takes; only some take JSON.
func (a *api) callAs(ctx context.Context, token, setting, method string, arguments url.Values, out any) error {
	_, err := wire.Do(ctx, a.http, wire.Request{
		Method: http.MethodPost, URL: a.base.JoinPath("api", method).String(),
		Header: http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/x-www-form-urlencoded"}},
		Body:   []byte(arguments.Encode()), Timeout: callTimeout, Refine: refine,
	}, out)
	switch {
	case err == nil:
		return nil
	case chat.Classify(err).Fault == chat.Unauthorized:
		return fmt.Errorf("%q was rejected (%w): copy it again from the app's page at api.slack.com/apps", setting, err)
	}
	return fmt.Errorf("%s: %w", method, err)
}

func (a *api) socketURL(ctx context.Context) (string, error) {
	var opened struct {
		URL string `json:"url"`
	}
	err := a.callAs(ctx, a.appToken, "appToken", "apps.connections.open", nil, &opened)
	return opened.URL, wire.AsRetryable(err)
}

// refine reads the body, where Slack reports nearly every failure under HTTP 200.
func refine(answer *wire.Response, failure *chat.Error) *chat.Error {
	if failure != nil {
		return failure
	}
	var body struct {
		OK     bool   `json:"ok"`
		Error  string `json:"error"`
		Needed string `json:"needed"`
	}
	if json.Unmarshal(answer.Body, &body) == nil && body.OK {
		return nil
	}
	failure = &chat.Error{Fault: chat.Refused, Code: body.Error, Err: errors.New(cmp.Or(body.Error, "the answer is not Slack's"))}
	switch body.Error {
	case "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive", "not_allowed_token_type":
		failure.Fault = chat.Unauthorized
	case "ratelimited", "rate_limited", "message_limit_exceeded":
		failure.Fault, failure.Wait = chat.Limited, wire.RetryAfter(answer.Header)
	case "service_unavailable", "request_timeout", "team_added_to_org", "org_login_required":
		failure.Fault = chat.Passing
	case "", "internal_error", "fatal_error": // the call may have had its effect
		failure.Fault = chat.Unconfirmed
	case "invalid_blocks", "invalid_blocks_format":
		failure.Fault = chat.BadMarkup
	case "missing_scope":
		failure.Err = fmt.Errorf("the app lacks the scope %s: add it, and install the app again", body.Needed)
	case "not_in_channel", "channel_not_found":
		failure.Err = fmt.Errorf("%s: check the ID, and /invite the bot there", body.Error)
	}
	return failure
}

package dingtalk

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// throttled is the pause after too many messages. DingTalk names none, and counts by the minute.
const throttled = time.Minute

// api makes DingTalk's HTTP calls.
type api struct {
	http *http.Client
	// base is the current API and legacy the older one, which still takes uploads.
	base, legacy     string
	clientID, secret string
	token            *wire.Token
}

func newAPI(config chat.Config, o options) *api {
	base := strings.TrimRight(o.BaseURL, "/")
	a := &api{
		http: config.HTTP, clientID: o.ClientID, secret: o.ClientSecret,
		base: cmp.Or(base, "https://api.dingtalk.com"), legacy: cmp.Or(base, "https://oapi.dingtalk.com"),
	}
	a.token = wire.NewToken(a.fetchToken, config.Hide)
	return a
}

func (a *api) fetchToken(ctx context.Context) (string, time.Duration, error) {
	var answer struct {
		AccessToken string `json:"accessToken"`
		ExpireIn    int64  `json:"expireIn"`
	}
	err := a.signIn(ctx, "/v1.0/oauth2/accessToken", map[string]string{"appKey": a.clientID, "appSecret": a.secret}, &answer)
	return answer.AccessToken, time.Duration(answer.ExpireIn) * time.Second, err
}

// signIn makes a call that carries the secret itself.
func (a *api) signIn(ctx context.Context, path string, body, out any) error {
	err := a.do(ctx, wire.Request{URL: a.base + path, JSON: body}, out)
	return wire.SignInError(err, `the app was rejected: check "clientId" and "clientSecret", and that its robot is published in Stream mode`)
}

// call makes a call to the current API with the access token.
func (a *api) call(ctx context.Context, method, path string, body, out any) error {
	return a.token.Do(ctx, func(token string) error {
		header := http.Header{"X-Acs-Dingtalk-Access-Token": {token}}
		return a.do(ctx, wire.Request{Method: method, URL: a.base + path, Header: header, JSON: body}, out)
	})
}

func (a *api) do(ctx context.Context, request wire.Request, out any) error {
	request.Refine = refine
	_, err := wire.Do(ctx, a.http, request, out)
	return err
}

// refine reads both forms of error: the current API's code, with a failing status,
// and the older errcode, which comes with HTTP 200.
func refine(answer *wire.Response, failure *chat.Error) *chat.Error {
	var body struct {
		Code    string `json:"code"`
		Message string `json:"message"`
		Errcode int    `json:"errcode"`
		Errmsg  string `json:"errmsg"`
	}
	_ = json.Unmarshal(answer.Body, &body) // any other body leaves the status to decide
	switch {
	case body.Errcode != 0:
		failure = &chat.Error{Fault: chat.Refused, Code: strconv.Itoa(body.Errcode), Err: fmt.Errorf("%s (%d)", body.Errmsg, body.Errcode)}
	case body.Code != "" && failure != nil:
		failure.Code, failure.Err = body.Code, fmt.Errorf("%s (%s)", body.Message, body.Code)
	default:
		return failure
	}
	switch failure.Code {
	case "-1":
		failure.Fault = chat.Passing
	case "InvalidAuthentication", "40014", "42001":
		failure.Fault = chat.Unauthorized
	case "130101", "410100", "660026", "send.too.fast", "send.byToken.tooFast", "too.many.group", "too.many.people":
		failure.Fault, failure.Wait = chat.Limited, throttled
	case "90002", "90018", "Forbidden.AccessDenied.QpsLimitForApi", "Forbidden.AccessDenied.QpsLimitForAppkeyAndApi":
		failure.Fault, failure.Wait = chat.Limited, time.Second
	}
	return failure
}

// forbidden reports whether the app lacks a permission or has used up its quota.
func forbidden(err error) bool {
	return wire.Is(err, chat.Refused) && strings.HasPrefix(chat.Classify(err).Code, "Forbidden.")
}

// nested is a value that DingTalk wants as JSON inside a string.
func nested(value any) string { return string(wire.Encode(value)) }

package qq

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// The refusals that a send can get around.
var (
	errSpent = errors.New("QQ takes no more messages for this chat until someone there writes")
	errLink  = errors.New("QQ allows only the links that are registered for the bot")
	errTaken = errors.New("QQ already has this message")
)

// codeRepeated refuses a second reply with the same msg_seq.
const codeRepeated = "40054005"

// api is the REST API.
type api struct {
	http            *http.Client
	base, tokenBase string
	appID, secret   string
	token           *wire.Token
}

func (a *api) fetchToken(ctx context.Context) (string, time.Duration, error) {
	var granted struct {
		Token   string      `json:"access_token"`
		Seconds json.Number `json:"expires_in"` // it comes quoted
	}
	_, err := wire.Do(ctx, a.http, wire.Request{
		URL:    a.tokenBase + "/app/getAppAccessToken",
		JSON:   map[string]string{"appId": a.appID, "clientSecret": a.secret},
		Refine: refine,
	}, &granted)
	if err != nil {
		return "", 0, wire.SignInError(err, "the AppID or AppSecret was rejected: copy them again from q.qq.com")
	}
	seconds, err := granted.Seconds.Int64()
	if err != nil {
		return "", 0, errors.New(`the answer has no expiry: check "baseUrl"`)
	}
	return granted.Token, time.Duration(seconds) * time.Second, nil
}

func (a *api) call(ctx context.Context, path string, request wire.Request, out any) error {
	request.URL, request.Refine = a.base+path, refine
	return a.token.Do(ctx, func(token string) error {
		request.Header = http.Header{"Authorization": {"QQBot " + token}, "X-Union-Appid": {a.appID}}
		_, err := wire.Do(ctx, a.http, request, out)
		return err
	})
}

// refine goes by the code in the body, which can come with any status.
func refine(answer *wire.Response, failure *chat.Error) *chat.Error {
	var body struct {
		Code    int    `json:"code"`
		Detail  int    `json:"err_code"`
		Message string `json:"message"`
	}
	if json.Unmarshal(answer.Body, &body) != nil || body.Code == 0 && body.Detail == 0 {
		return failure
	}
	failure = cmp.Or(failure, &chat.Error{Fault: chat.Refused})
	failure.Code = strconv.Itoa(cmp.Or(body.Detail, body.Code))
	failure.Err = fmt.Errorf("%.200s (code %s)", body.Message, failure.Code)
	known := cmp.Or(meaning(body.Detail), meaning(body.Code))
	switch {
	case known != nil:
		failure.Fault = known.Fault
		if known.Err != nil {
			failure.Err = fmt.Errorf("%w: %w", known.Err, failure.Err)
		}
	case failure.Fault == chat.Refused && strings.Contains(strings.ToLower(body.Message), "markdown"):
		failure.Fault = chat.BadMarkup
	}
	if failure.Fault == chat.Limited {
		failure.Wait = max(wire.RetryAfter(answer.Header), cmp.Or(known, failure).Wait)
	}
	return failure
}

// meaning returns nil for a code that adds nothing to the status.
func meaning(code int) *chat.Error {
	switch code {
	case 11241, 11243, 11244:
		return &chat.Error{Fault: chat.Unauthorized}
	case 100001, 100017:
		return &chat.Error{Fault: chat.Limited}
	case 40034100: // too many messages were sent unasked in a minute
		return &chat.Error{Fault: chat.Limited, Wait: 20 * time.Second}
	case 11242, 304082, 304083, 40054016, 50055001, 50055002:
		return &chat.Error{Fault: chat.Passing}
	case 50056, 40034011, 40034012, 40034124, 40034127:
		return &chat.Error{Fault: chat.BadMarkup}
	case 304003, 40034028, 40054010:
		return &chat.Error{Fault: chat.BadMarkup, Err: errLink}
	case 40054005, 304023, 304024: // a repeat, or one that awaits review
		return &chat.Error{Fault: chat.Refused, Err: errTaken}
	case 22009, 304026, 304027, 304103, 40034005, 40034024, 40034025, 40034026, 40034027, 40034128, // the handle is used up
		304064, 40034102, 40034105, 40054013: // no message may be sent unasked
		return &chat.Error{Fault: chat.Held, Err: errSpent}
	}
	return nil
}

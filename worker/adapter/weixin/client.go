package weixin

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	publicAPI = "https://ilinkai.weixin.qq.com"
	// protocolVersion is that of WeChat's own client; the server has a minimum.
	protocolVersion = "3.0.1"
	// usualHold is how long the server holds a long poll.
	usualHold = 35 * time.Second
)

// The codes in a successful HTTP answer.
const (
	codeBusy        = -1
	codeBudgetSpent = -2
	codeLoggedOut   = -14
)

// client makes iLink calls.
type client struct {
	http *http.Client
	base string
	// version is dotted, and packed has a byte for each of its numbers.
	version, packed string
	// token is empty during a login. relogin tells the user how to get a new one.
	token, relogin string
}

func newClient(through *http.Client, base, announced string) (*client, error) {
	announced = cmp.Or(announced, protocolVersion)
	var major, minor, patch uint8
	if _, err := fmt.Sscanf(announced, "%d.%d.%d", &major, &minor, &patch); err != nil {
		return nil, fmt.Errorf(`"clientVersion" must be three numbers such as %s, not %q`, protocolVersion, announced)
	}
	return &client{
		http: through, base: strings.TrimRight(cmp.Or(base, publicAPI), "/"),
		version: announced, packed: strconv.Itoa(int(major)<<16 | int(minor)<<8 | int(patch)),
	}, nil
}

// signed is the part that every request of a logged-in bot has.
type signed struct {
	Info struct {
		Version string `json:"channel_version"`
		Agent   string `json:"bot_agent"`
	} `json:"base_info"`
}

func (s *signed) sign(announced string) {
	s.Info.Version, s.Info.Agent = announced, "Chanfleet"
}

// call posts a request of a logged-in bot. A timeout of 0 is the usual one.
func (c *client) call(ctx context.Context, method string, request interface{ sign(string) }, out any, timeout time.Duration) error {
	request.sign(c.version)
	return c.do(ctx, method, wire.Request{JSON: request, Timeout: timeout}, out)
}

// do completes a request, whose URL is at most a query, and makes it.
func (c *client) do(ctx context.Context, method string, r wire.Request, out any) error {
	r.URL = c.base + "/ilink/bot/" + method + r.URL
	r.Header = http.Header{"Ilink-App-Id": {"bot"}, "Ilink-App-Clientversion": {c.packed}}
	if r.JSON != nil {
		r.Header.Set("AuthorizationType", "ilink_bot_token")
		r.Header.Set("X-Wechat-Uin", base64.StdEncoding.EncodeToString(strconv.AppendUint(nil, uint64(rand.Uint32()), 10)))
	}
	if c.token != "" {
		r.Header.Set("Authorization", "Bearer "+c.token)
	}
	r.Refine = func(answer *wire.Response, failure *chat.Error) *chat.Error {
		if failure == nil {
			failure = judge(method, answer.Body)
		}
		if failure != nil && failure.Fault == chat.Unauthorized && c.token != "" {
			failure.Err = fmt.Errorf("the WeChat login has expired: %s (%w)", c.relogin, failure.Err)
		}
		return failure
	}
	if _, err := wire.Do(ctx, c.http, r, out); err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	return nil
}

// verdict is the outcome that WeChat reports inside HTTP 200.
type verdict struct {
	Ret     int    `json:"ret"`
	Code    int    `json:"errcode"`
	Message string `json:"errmsg"`
}

func (v *verdict) Error() string {
	return fmt.Sprintf("code %d %.200q", cmp.Or(v.Code, v.Ret), v.Message)
}

func judge(method string, body []byte) *chat.Error {
	var said verdict
	if json.Unmarshal(body, &said) != nil || said.Ret == 0 && said.Code == 0 {
		return nil // a body that is no JSON fails when its result is read
	}
	is := func(code int) bool { return said.Ret == code || said.Code == code }
	failure := &chat.Error{Fault: chat.Refused, Code: strconv.Itoa(cmp.Or(said.Code, said.Ret)), Err: &said}
	switch {
	case is(codeLoggedOut):
		failure.Fault = chat.Unauthorized
	case is(codeBusy), method == "getupdates":
		failure.Fault = chat.Passing
	case is(codeBudgetSpent) && method == "sendmessage": // For a file's upload the code is a plain refusal.
		// A retry is reported to lengthen the block.
		failure.Fault, failure.Err = chat.Held, fmt.Errorf("WeChat takes no more until this person writes (%w)", &said)
	}
	return failure
}

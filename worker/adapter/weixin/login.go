package weixin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	loginTimeout = 8 * time.Minute
	maxQRCodes   = 3
)

// LoginConfig is what Login needs. All callbacks are required, and run on the
// caller's goroutine.
type LoginConfig struct {
	// HTTP carries the channel's proxy: see wire.NewClient.
	HTTP *http.Client
	// BaseURL and ClientVersion are the channel's keys of those names, if set.
	BaseURL, ClientVersion string
	// Show displays content as a QR code. It is called again for each new code.
	Show func(content string)
	// Progress gets a sentence for the user.
	Progress func(sentence string)
	// AskCode asks for the digits that the phone shows.
	AskCode func(ctx context.Context) (string, error)
}

// Credentials are the result of a login.
type Credentials struct {
	// Token is a secret.
	Token, BotID, BaseURL string
	// User is who scanned the code. The bot answers them once they are allowed.
	User chat.UserID
}

// Keys are the channel's settings keys to store.
func (c Credentials) Keys() map[string]string {
	return map[string]string{"token": c.Token, "botId": c.BotID, "baseUrl": c.BaseURL}
}

// Login has a person connect a bot to their WeChat account by scanning a QR code.
// It offers three codes in all, and gives up after eight minutes.
func Login(ctx context.Context, config LoginConfig) (Credentials, error) {
	api, err := newClient(config.HTTP, config.BaseURL, config.ClientVersion)
	if err != nil {
		return Credentials{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, loginTimeout, errors.New("the login was not confirmed in time: start it again"))
	defer cancel()
	for shown := 1; ; shown++ {
		credentials, err := (&scan{LoginConfig: config, api: *api}).run(ctx)
		why, void := errors.AsType[voidCode](err)
		switch {
		case !void:
			return credentials, err
		case shown == maxQRCodes:
			return Credentials{}, fmt.Errorf("%w: start the login again", err)
		}
		config.Progress("Scan this new code: " + string(why) + ".")
	}
}

// voidCode says why a QR code is of no more use.
type voidCode string

func (v voidCode) Error() string { return string(v) }

// scan is the life of one QR code.
type scan struct {
	LoginConfig
	api client
	// digits were typed in and are not yet accepted.
	digits string
}

type scanStatus struct {
	Status   string      `json:"status"`
	Redirect string      `json:"redirect_host"`
	Token    string      `json:"bot_token"`
	BotID    string      `json:"ilink_bot_id"`
	BaseURL  string      `json:"baseurl"`
	User     chat.UserID `json:"ilink_user_id"`
}

func (s *scan) run(ctx context.Context) (Credentials, error) {
	code, err := s.showCode(ctx)
	if err != nil {
		return Credentials{}, err
	}
	idle, before := wire.NewIdler(usualHold/4), ""
	for {
		began := time.Now()
		now, err := s.status(ctx, code)
		switch {
		case err != nil:
		case now.Status == "confirmed":
			return s.credentials(now)
		default:
			err = s.step(ctx, now, now.Status != before)
		}
		if err == nil && now.Status == before {
			err = idle.Rest(ctx, began)
		}
		if err != nil {
			return Credentials{}, err
		}
		before = now.Status
	}
}

func (s *scan) showCode(ctx context.Context) (string, error) {
	var code struct {
		ID      string `json:"qrcode"`
		Content string `json:"qrcode_img_content"`
	}
	// Naming the old token here would make WeChat keep it, expired or not.
	request := wire.Request{URL: "?bot_type=3", JSON: map[string][]string{"local_token_list": {}}}
	if err := s.api.do(ctx, "get_bot_qrcode", request, &code); err != nil {
		return "", err
	}
	if code.ID == "" || code.Content == "" {
		return "", errors.New(`WeChat gave no QR code: check "baseUrl"`)
	}
	s.Show(code.Content)
	return code.ID, nil
}

// status reports a passing failure as a state of its own, since the code stays valid.
func (s *scan) status(ctx context.Context, code string) (now scanStatus, err error) {
	query := url.Values{"qrcode": {code}}
	if s.digits != "" {
		query.Set("verify_code", s.digits)
	}
	err = s.api.do(ctx, "get_qrcode_status", wire.Request{URL: "?" + query.Encode(), Timeout: usualHold + 15*time.Second}, &now)
	if err == nil || ctx.Err() != nil {
		return now, context.Cause(ctx)
	}
	if wire.Is(err, chat.Passing, chat.Limited) {
		return scanStatus{Status: unreachable}, nil
	}
	return now, err
}

const unreachable = "unreachable"

func (s *scan) step(ctx context.Context, now scanStatus, changed bool) error {
	tell := func(sentence string) {
		if changed {
			s.Progress(sentence)
		}
	}
	switch now.Status {
	case "wait":
	case unreachable:
		tell("WeChat does not answer. Trying again.")
	case "scaned":
		s.digits = ""
		tell("Scanned. Confirm on your phone.")
	case "scaned_but_redirect":
		if scheme, _, _ := strings.Cut(s.api.base, "://"); now.Redirect != "" {
			s.api.base = scheme + "://" + now.Redirect
		}
	case "expired":
		return voidCode("the QR code has expired")
	case "verify_code_blocked":
		return voidCode("the digits were wrong too often")
	case "binded_redirect":
		return errors.New("WeChat says that this account is connected already, and gave no new login: disconnect the bot in WeChat, then log in again")
	default:
		if !strings.Contains(now.Status, "need_verifycode") {
			tell(fmt.Sprintf("WeChat reports %q. Waiting.", now.Status))
			return nil
		}
		if s.digits != "" {
			s.Progress("Those digits do not match.")
		}
		digits, err := s.AskCode(ctx)
		s.digits = strings.TrimSpace(digits)
		return err
	}
	return nil
}

func (s *scan) credentials(confirmed scanStatus) (Credentials, error) {
	if confirmed.Token == "" || confirmed.BotID == "" {
		return Credentials{}, errors.New("WeChat confirmed the login but gave no bot: start it again")
	}
	return Credentials{Token: confirmed.Token, BotID: confirmed.BotID, BaseURL: cmp.Or(confirmed.BaseURL, s.api.base), User: confirmed.User}, nil
}

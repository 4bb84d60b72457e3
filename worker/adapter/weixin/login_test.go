package weixin_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	api "github.com/chanfleet/chanfleet/test/fake/weixin"
	"github.com/chanfleet/chanfleet/worker/adapter/weixin"
)

// person follows a login, and types the given digits in turn.
type person struct {
	digits, codes, told []string
}

func (p *person) login(ctx context.Context, s *api.Server) (weixin.Credentials, error) {
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	return weixin.Login(ctx, weixin.LoginConfig{
		HTTP: client, BaseURL: s.URL(),
		Show:     func(content string) { p.codes = append(p.codes, content) },
		Progress: func(sentence string) { p.told = append(p.told, sentence) },
		AskCode: func(context.Context) (string, error) {
			if len(p.digits) == 0 {
				return "", io.EOF
			}
			typed := p.digits[0]
			p.digits = p.digits[1:]
			return typed, nil
		},
	})
}

func TestLogin(t *testing.T) {
	type states = []api.Scan
	for name, c := range map[string]struct {
		states       states
		digits       []string
		outages      int
		codes        int
		told, failed string
	}{
		"scan":           {states: states{api.Waiting, api.Waiting, api.Scanned}, codes: 1, told: "Confirm on your phone"},
		"other host":     {states: states{api.Redirected, api.Scanned}, codes: 1},
		"expiry":         {states: states{api.CodeExpired, api.Redirected, api.CodeExpired}, codes: 3, told: "expired"},
		"digits":         {states: states{api.NeedsDigits}, digits: []string{"1", " " + api.VerifyCode + "\n"}, codes: 1, told: "do not match"},
		"late digits":    {states: states{api.ConfirmedNeedsDigits}, digits: []string{api.VerifyCode}, codes: 1},
		"blocked":        {states: states{api.NeedsDigits}, digits: []string{"1", "2", "3"}, codes: 2, told: "too often"},
		"outage":         {outages: 2, codes: 1, told: "Trying again"},
		"unknown state":  {states: states{"new_state"}, codes: 1, told: "new_state"},
		"never scanned":  {states: states{api.CodeExpired, api.CodeExpired, api.CodeExpired}, codes: 3, failed: "start the login again"},
		"bound already":  {states: states{api.AlreadyBound}, codes: 1, failed: "connected already"},
		"nobody to type": {states: states{api.NeedsDigits}, codes: 1, failed: "EOF"},
	} {
		t.Run(name, func(t *testing.T) {
			s := api.Start(api.Options{})
			defer s.Close()
			s.PlayLogin(c.states...)
			if c.outages > 0 {
				s.Inject(fake.Fault{Kind: fake.Outage, Times: c.outages})
			}
			p := &person{digits: c.digits}
			got, err := p.login(t.Context(), s)
			if len(p.codes) != c.codes || len(p.digits) > 0 || !strings.Contains(strings.Join(p.told, " "), c.told) {
				t.Errorf("showed %q and said %q, with %q not asked for", p.codes, p.told, p.digits)
			}
			if c.failed != "" {
				if err == nil || !strings.Contains(err.Error(), c.failed) {
					t.Errorf("got %v, want %q", err, c.failed)
				}
				return
			}
			if err != nil || got.User != s.User(1).ID {
				t.Fatalf("logged in %q: %v", got.User, err)
			}
			for _, key := range []string{"token", "botId", "baseUrl"} {
				if got.Keys()[key] != s.Settings()[key] {
					t.Errorf("%s is %q", key, got.Keys()[key])
				}
			}
		})
	}
}

func TestLoginEndsWithItsContext(t *testing.T) {
	s := api.Start(api.Options{})
	defer s.Close()
	s.Inject(fake.Fault{Kind: fake.Outage})
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		_ = s.AwaitCalls(ctx, fake.Other, 2)
	}()
	if _, err := new(person).login(ctx, s); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

package telegram

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"github.com/chanfleet/chanfleet/worker/chat"
)

func read(t *testing.T, fields string) chat.Envelope {
	t.Helper()
	var u update
	if err := json.Unmarshal([]byte(`{"message":{"message_id":1,"from":{"id":7},"chat":{"id":7,"type":"private"},`+fields+`}}`), &u); err != nil {
		t.Fatal(err)
	}
	e, _ := translate(&u, &gotgbot.User{Id: 1, Username: "demo_bot"})
	return e
}

func TestCodeKeepsItsBounds(t *testing.T) {
	for fields, want := range map[string]string{
		`"text":"🙂 run a b now","entities":[{"type":"code","offset":7,"length":3}]`:                       "🙂 run `a b` now",
		`"text":"fix x := 1\ny please","entities":[{"type":"pre","offset":4,"length":8,"language":"go"}]`: "fix \n```go\nx := 1\ny\n```\n please",
		`"text":"a` + "`" + `b","entities":[{"type":"code","offset":0,"length":3}]`:                       "``a`b``",
		`"text":"/etc/hosts is","entities":[{"type":"code","offset":0,"length":10}]`:                      "`/etc/hosts` is",
		`"text":"/approve k3x9qd","entities":[{"type":"code","offset":0,"length":15}]`:                    "/approve k3x9qd",
		`"text":"/approve k3x9qd","entities":[{"type":"code","offset":9,"length":6}]`:                     "/approve k3x9qd",
	} {
		if got := read(t, fields).Text; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAForwardNamesItsOriginAndAddressesNobody(t *testing.T) {
	for origin, want := range map[string]string{
		`"type":"user","sender_user":{"id":9,"first_name":"A","last_name":"B"}`: "A B",
		`"type":"hidden_user","sender_user_name":"Hidden"`:                      "Hidden",
		`"type":"chat","sender_chat":{"id":-9,"title":"Group"}`:                 "Group",
		`"type":"channel","chat":{"id":-9,"title":"News"}`:                      "News",
	} {
		e := read(t, `"text":"@demo_bot /clear","entities":[{"type":"mention","offset":0,"length":9}],"forward_origin":{`+origin+`}`)
		if e.Text != "" || e.Mentioned || !slices.Equal(e.Forwarded, []chat.Quote{{Author: want, Text: "@demo_bot /clear"}}) {
			t.Errorf("got %+v", e)
		}
	}
}

type countingTransport struct{ polls int }

func (c *countingTransport) RoundTrip(*http.Request) (*http.Response, error) {
	if c.polls++; c.polls > 1000 {
		return nil, errors.New("the adapter spins")
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(`{"ok":true,"result":[]}`))}, nil
}

type idleInbox struct{ chat.Inbox }

func (idleInbox) Alive() {}

func TestPollsThatComeBackEmptyAtOnceArePaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &countingTransport{}
		a, err := New(chat.Config{Options: json.RawMessage(`{"token":"1:a"}`), HTTP: &http.Client{Transport: server}})
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := a.Receive(ctx, idleInbox{}); server.polls > 60 {
			t.Errorf("%d polls in a minute: %v", server.polls, err)
		}
	})
}

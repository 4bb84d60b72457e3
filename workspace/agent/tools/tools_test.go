package tools

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

type withHeader acp.Header

func (h withHeader) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set(h.Name, h.Value)
	return http.DefaultTransport.RoundTrip(r)
}

func TestClientSeesTheToolsAndCallsInItsScope(t *testing.T) {
	scope, seen := NewScope("/work", "bot", "user|1"), make(chan Use, 1)
	server := NewServer(slog.New(slog.DiscardHandler), func(_ context.Context, use Use) (Turn, error) {
		seen <- use
		return Turn{}, errors.New("no turn")
	})
	defer server.Close()
	offer := server.Offer(scope, AskUser)[0]
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(),
		&mcp.StreamableClientTransport{Endpoint: offer.URL, HTTPClient: &http.Client{Transport: withHeader(offer.Headers[0])}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	var names []string
	for tool, err := range session.Tools(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		names = append(names, tool.Name)
	}
	if !slices.Equal(slices.Sorted(slices.Values(names)), slices.Sorted(slices.Values(Names()))) {
		t.Errorf("it lists %v, but Names has %v", names, Names())
	}
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "remember", Arguments: remember{Note: "x"}})
	if err != nil || !result.IsError {
		t.Fatalf("got %+v, %v", result, err)
	}
	if use := <-seen; use.Scope != scope || use.Tool != "remember" || string(use.Arguments) != `{"note":"x"}` {
		t.Errorf("got %+v", use)
	}
}

func TestCredentialProvesOnlyItsOwnScope(t *testing.T) {
	s, mine, theirs := newSigner(), NewScope("/work", "a", "bc"), NewScope("/work", "ab", "c")
	if got, ok := s.verify(s.sign(mine)); !ok || got != mine || mine == theirs {
		t.Errorf("got %v, %v", got, ok)
	}
	for _, other := range []string{"", "..", newSigner().sign(mine), strings.Replace(s.sign(mine), mine.Conversation, theirs.Conversation, 1)} {
		if _, ok := s.verify(other); ok {
			t.Errorf("%q is taken", other)
		}
	}
}

func TestQuestionOutlastsACallAndIsAskedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var raised []acp.Request
		turn := Turn{Calls: &Calls{}, Ask: func(r acp.Request) bool { raised = append(raised, r); return true }}
		q := question{Question: "Which database?", Options: []string{"Postgres", "SQLite"}}
		if got, err := q.do(t.Context(), turn); err != nil || !strings.Contains(got, "attempt=2") {
			t.Fatalf("got %q, %v", got, err)
		}
		raised[0].Reply(json.RawMessage(`{"action":"accept","content":{"answer_custom":"Neither"}}`), nil)
		q.Attempt = 2
		if got, err := q.do(t.Context(), turn); err != nil || got != "The user answered: Neither" || len(raised) != 1 {
			t.Errorf("got %q, %v, after %d questions", got, err, len(raised))
		}
	})
}

func TestCallThatNoWorkerTakesIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var id string
		turn := Turn{Calls: &Calls{}, Publish: func(e *agentpb.Event) { id = e.GetChatCall().GetId() }}
		for range MaxCalls {
			if _, err := (sendMessage{"hello"}).do(t.Context(), turn); err == nil || !strings.Contains(err.Error(), "did not confirm") || turn.Calls.Waiting(id) {
				t.Fatalf("got %v, waiting %v", err, turn.Calls.Waiting(id))
			}
		}
		if _, err := (sendMessage{"hello"}).do(t.Context(), turn); err == nil || !strings.Contains(err.Error(), "100 times") {
			t.Errorf("past the limit: %v", err)
		}
	})
}

func TestProxyIsBypassedOnlyWhereOneIsSet(t *testing.T) {
	for env, added := range map[string]string{
		"PATH=/bin HTTP_PROXY=":          "",
		"https_proxy=p":                  " NO_PROXY=127.0.0.1 no_proxy=127.0.0.1",
		"HTTP_PROXY=p no_proxy=.example": " NO_PROXY=.example,127.0.0.1 no_proxy=.example,127.0.0.1",
		"ALL_PROXY=p NO_PROXY=*":         "",
	} {
		if got := strings.Join(BypassProxy(strings.Fields(env)), " "); got != env+added {
			t.Errorf("%s became %s", env, got)
		}
	}
}

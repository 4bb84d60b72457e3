package client

import (
	"bufio"
	"context"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/routes/api"
)

// resumeWindow is how long Events tries to get a broken stream back.
const resumeWindow = time.Minute

// Session is a client's place in an agent session.
type Session struct {
	api.Session
	client *Client
}

// OpenSession creates a session, or joins the workspace's shared one.
func (c *Client) OpenSession(ctx context.Context, want api.SessionRequest) (Session, error) {
	opened, err := call[api.Session](ctx, c, post("/session", want))
	return Session{Session: opened, client: c}, err
}

// LoadSession joins a session, and has the agent bring it back if it was closed.
// An empty cwd is the primary workspace.
func (c *Client) LoadSession(ctx context.Context, id, cwd string) (Session, api.LoadedSession, error) {
	loaded, err := call[api.LoadedSession](ctx, c, post("/session/"+url.PathEscape(id)+"/load", api.SessionRequest{Cwd: cwd}))
	return Session{Session: loaded.Session, client: c}, loaded, err
}

// own turns a request whose path is relative to the session into a whole one.
func (s Session) own(req request) request {
	req.path = "/session/" + url.PathEscape(s.SessionID) + req.path
	req.header = http.Header{api.HeaderClientID: {s.ClientID}}
	return req
}

// Prompt starts a turn and does not wait for it: pass the reply's Cursor to Events.
func (s Session) Prompt(ctx context.Context, prompt ...api.Content) (api.PromptAccepted, error) {
	return call[api.PromptAccepted](ctx, s.client, s.own(post("/prompt", api.Prompt{Prompt: prompt})))
}

// Cancel ends the running turn, if there is one.
func (s Session) Cancel(ctx context.Context) error {
	return s.client.do(ctx, s.own(post("/cancel", nil)))
}

// Vote answers a permission request.
func (s Session) Vote(ctx context.Context, requestID string, outcome api.Outcome) error {
	return s.client.do(ctx, s.own(post("/permission/"+url.PathEscape(requestID), api.Vote{Outcome: outcome})))
}

// Close ends the session for all of its clients.
func (s Session) Close(ctx context.Context) error {
	return s.client.do(ctx, s.own(remove("", nil)))
}

// Events yields the events after a cursor, until the session is closed. When the
// connection breaks it resumes where it was, so that no event is missed or
// repeated unless an [api.EventResyncRequired] says so. An error is the last item.
func (s Session) Events(ctx context.Context, after api.Cursor) iter.Seq2[api.Event, error] {
	return func(yield func(api.Event, error) bool) {
		reader := eventReader{session: s, at: after, yield: yield}
		if err := reader.run(ctx); err != nil {
			yield(api.Event{}, err)
		}
	}
}

type eventReader struct {
	session Session
	at      api.Cursor
	yield   func(api.Event, error) bool
}

func (e *eventReader) run(ctx context.Context) error {
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval, pause.MaxInterval = 50*time.Millisecond, 3*time.Second
	for lastHeard := time.Now(); ; {
		before := e.at
		opened, err := e.follow(ctx)
		if opened {
			lastHeard = time.Now()
		}
		if e.at != before {
			pause.Reset()
		}
		if !errors.Is(err, ErrUnreachable) || errors.Is(err, bufio.ErrTooLong) || time.Since(lastHeard) > resumeWindow {
			return err
		}
		if !routines.Sleep(ctx, pause.NextBackOff()) {
			return ctx.Err()
		}
	}
}

// follow reads one connection. Its error is nil once nothing more is wanted.
func (e *eventReader) follow(ctx context.Context) (opened bool, err error) {
	req := e.session.own(get("/events"))
	req.header.Set(api.HeaderLastEventID, strconv.FormatInt(e.at.LastEventID, 10))
	if e.at.EventEpoch != "" {
		req.header.Set(api.HeaderEventEpoch, e.at.EventEpoch)
	}
	response, err := e.session.client.send(ctx, req)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	for event, err := range frames[api.Event](response.Body) {
		if err != nil {
			return true, err
		}
		if event.ID > 0 {
			e.at = api.Cursor{LastEventID: event.ID, EventEpoch: response.Header.Get(api.HeaderEventEpoch)}
		}
		if !e.yield(event, nil) || event.Type == api.EventSessionClosed {
			return true, nil
		}
	}
	return true, ErrUnreachable
}

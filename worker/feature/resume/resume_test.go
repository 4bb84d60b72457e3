package resume_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/test/flowtest"
	"github.com/chanfleet/chanfleet/worker/feature/resume"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/store"
)

// daemon's agent has a session of each kind, all in one folder.
type daemon struct{ agentpb.AgentsClient }

func (daemon) History(context.Context, *agentpb.Session, ...grpc.CallOption) (*agentpb.PastSessions, error) {
	return &agentpb.PastSessions{Sessions: []*agentpb.PastSession{
		{Id: "theirs", Title: "Private"}, {Id: "mine", Title: "Listed twice"},
		{Id: "typed", Title: "At the *laptop*", Updated: time.Now().Add(-3 * time.Hour).UnixMilli()},
	}}, nil
}

func TestWhoSeesAndResumesWhichSession(t *testing.T) {
	s := flowtest.Env(t)
	spec := resume.Resumer{Env: s, Turns: turn.New(s, daemon{}, "boot", nil, &turn.Hooks{}), Daemon: daemon{}}.Commands()[0]
	routes, own := conversation.Routes(s.Channel), conversation.Conversation{Key: "own"}
	err := s.DB.Write(func(tx *store.Tx) error {
		return errors.Join(
			conversation.Routes("other").Resume(tx, conversation.Conversation{Key: "other"}, conversation.Route{Session: "theirs"}),
			// As the first release stored it, with no start.
			routes.Resume(tx, own, conversation.Route{Session: "mine", Used: 1, Mode: "yolo"}), routes.Forget(tx, own))
	})
	if err != nil {
		t.Fatal(err)
	}
	member := command.Call{Conversation: own}
	operator := command.Call{Conversation: own, Operator: true}
	inGroup := operator
	inGroup.Message.Reply.Group, inGroup.Conversation.Shared = true, true
	const ownOnly = "1. Untitled · just now\n\n`/resume N`"
	for _, step := range []struct {
		call                command.Call
		args, want, session string
	}{
		{member, "", ownOnly, ""},
		{member, "typed", "no such session", ""},
		{inGroup, "", ownOnly, ""},
		{inGroup, "1", "`/resume 1 confirm`", ""},
		{operator, "", "From the terminal:\n\n2. At the \\*laptop\\* · 3 h ago\n\n", ""},
		{operator, "theirs", "no such session", ""},
		{operator, "3", "no such session", ""},
		{member, "2", "no such session", ""}, // No longer an operator.
		{operator, "2", "Resumed", "typed"},
		{inGroup, "mine confirm", "Resumed", "mine"},
	} {
		step.call.Args, step.call.Key = step.args, turn.NewID()
		reply, err := spec.Call(t.Context(), step.call)
		if reply.Then != nil {
			reply, err = reply.Then(t.Context())
		}
		route, getErr := store.Query(s.DB, func(tx *store.Tx) (conversation.Route, error) { return routes.Get(tx, own) })
		if err := errors.Join(err, getErr); err != nil || !strings.Contains(reply.Text, step.want) || route.Session != step.session || route.Mode != "" {
			t.Fatalf("/resume %s: %q, %v, and the route is %+v; want %q and %q", step.args, reply.Text, err, route, step.want, step.session)
		}
	}
}

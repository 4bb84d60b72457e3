// Package model lets operators choose among the agent's own models and modes.
package model

import (
	"context"
	"errors"
	"fmt"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/notice"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/render"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Chooser answers /model and /mode. A choice lasts as long as its conversation.
type Chooser struct {
	Env    env.Env
	Turns  *turn.Engine
	Agents agentpb.AgentsClient
}

type setting struct {
	name string
	help lang.Text
	// none, unknown and chosen are whole sentences, so that each language can have its own.
	none, unknown, chosen lang.Text
	offered               func(*agentpb.SessionOptions) []*agentpb.Option
	field                 func(*conversation.Route) *string
}

func settings() []setting {
	return []setting{{
		name: "model", help: lang.Text("Show or set the agent's model"),
		none: lang.Text("This agent offers no choice of model."), unknown: lang.Text("The agent has no such model."),
		chosen:  lang.Text("The model is %s from the next turn on."),
		offered: (*agentpb.SessionOptions).GetModels, field: func(r *conversation.Route) *string { return &r.Model },
	}, {
		name: "mode", help: lang.Text("Show or set the agent's mode"),
		none: lang.Text("This agent offers no choice of mode."), unknown: lang.Text("The agent has no such mode."),
		chosen:  lang.Text("The mode is %s from the next turn on."),
		offered: (*agentpb.SessionOptions).GetModes, field: func(r *conversation.Route) *string { return &r.Mode },
	}}
}

// Commands returns the feature's rows.
func (c Chooser) Commands() []command.Spec {
	var rows []command.Spec
	for _, s := range settings() {
		rows = append(rows, command.Spec{
			Name: s.name, Args: "[NAME]", Help: s.help, Operators: true,
			Run: func(_ context.Context, call command.Call) (command.Reply, error) {
				return command.Reply{Then: func(ctx context.Context) (command.Reply, error) { return c.choose(ctx, s, call) }}, nil
			},
		})
	}
	return rows
}

func (c Chooser) choose(ctx context.Context, s setting, call command.Call) (command.Reply, error) {
	options, err := c.options(ctx, call.Conversation)
	if refusal, ok := errors.AsType[turn.Refusal](err); ok {
		return command.Reply{Text: string(refusal)}, nil
	} else if err != nil {
		return command.Reply{}, err
	}
	offered := menu{command: "/" + s.name, options: s.offered(options)}
	chosen := offered.find(call.Args)
	switch {
	case len(offered.options) == 0:
		return command.Reply{Text: call.Of(s.none)}, nil
	case call.Args == "":
		return offered.show(call.Language, offered.options), nil
	case chosen == nil:
		reply := offered.show(call.Language, offered.search(call.Args))
		reply.Text = call.Of(s.unknown) + "\n\n" + reply.Text
		return reply, nil
	}
	err = c.update(call.Conversation, func(route *conversation.Route) { *s.field(route) = chosen.GetId() })
	return command.Reply{Text: fmt.Sprintf(call.Of(s.chosen), render.Escape(label(chosen)))}, err
}

func (c Chooser) update(in conversation.Conversation, change func(*conversation.Route)) error {
	return c.Env.DB.Write(func(tx *store.Tx) error {
		_, err := conversation.Routes(c.Env.Channel).Update(tx, in, change)
		return err
	})
}

func (c Chooser) options(ctx context.Context, in conversation.Conversation) (*agentpb.SessionOptions, error) {
	for retried := false; ; retried = true {
		session, route, err := c.Turns.Session(ctx, in)
		if err != nil {
			return nil, err
		}
		options, err := c.Agents.Options(ctx, session)
		failure := options.GetFailure()
		if failure == nil {
			return options, err
		}
		// Agents do not keep a session that was never prompted, and nothing goes with it.
		if retried || failure.GetKind() != agentpb.FailureKind_FAILURE_KIND_SESSION_LOST || route.Used != 0 {
			return nil, turn.Refusal(notice.Failure(failure))
		}
		if err := c.update(in, func(route *conversation.Route) { route.Session = "" }); err != nil {
			return nil, err
		}
	}
}

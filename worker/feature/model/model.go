// Package model lets operators choose among the agent's own models and modes.
package model

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/render"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Chooser answers /model and /mode. A choice lasts as long as its conversation.
type Chooser struct {
	Env    env.Env
	Turns  *turn.Engine
	Agents bridge.Bridge
}

type setting struct {
	name    string
	help    lang.Text
	offered func(*agentpb.SessionOptions) []*agentpb.Option
	field   func(*conversation.Route) *string
}

// Commands returns the feature's rows.
func (c Chooser) Commands() []command.Spec {
	var rows []command.Spec
	for _, s := range []setting{
		{"model", lang.Text("Show or set the agent's model"), (*agentpb.SessionOptions).GetModels, func(r *conversation.Route) *string { return &r.Model }},
		{"mode", lang.Text("Show or set the agent's mode"), (*agentpb.SessionOptions).GetModes, func(r *conversation.Route) *string { return &r.Mode }},
	} {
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
	offered := s.offered(options)
	i := slices.IndexFunc(offered, func(o *agentpb.Option) bool {
		return strings.EqualFold(o.GetId(), call.Args) || strings.EqualFold(o.GetName(), call.Args)
	})
	switch {
	case len(offered) == 0:
		return command.Say("This agent offers no choice of %s.", s.name)
	case call.Args == "":
		return list(s.name, "", offered)
	case i < 0:
		return list(s.name, "The agent has no such "+s.name+".\n\n", offered)
	}
	err = c.update(call.Conversation, func(route *conversation.Route) { *s.field(route) = offered[i].GetId() })
	return command.Reply{Text: "The " + s.name + " is " + render.Span(offered[i].GetId()) + " from the next turn on."}, err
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
			return nil, turn.Refusal(render.Escape(failure.GetMessage()))
		}
		if err := c.update(in, func(route *conversation.Route) { route.Session = "" }); err != nil {
			return nil, err
		}
	}
}

func list(name, lead string, offered []*agentpb.Option) (command.Reply, error) {
	lines := make([]string, len(offered))
	for i, o := range offered {
		if lines[i] = "- " + render.Span(o.GetId()); o.GetName() != "" && o.GetName() != o.GetId() {
			lines[i] += " " + render.Escape(o.GetName())
		}
		if o.GetCurrent() {
			lines[i] += " (current)"
		}
	}
	return command.Say("%s%s\n\nChoose with %s.", lead, strings.Join(lines, "\n"), render.Span("/"+name+" "+offered[0].GetId()))
}

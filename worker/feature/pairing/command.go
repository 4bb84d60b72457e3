package pairing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/worker/flow/audit"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/render"
	"github.com/chanfleet/chanfleet/worker/store"
)

const maxListed = 30

// Commands returns the feature's rows.
func (s *Service) Commands() []command.Spec {
	if !s.inUse() {
		return nil
	}
	return []command.Spec{{Name: "pairing", Args: "[approve|deny CODE]", Help: "See who asks for access, and decide", Operators: true, Run: s.run}}
}

func (s *Service) run(_ context.Context, call command.Call) (command.Reply, error) {
	switch verb, code := command.Word(strings.ToLower(call.Args)); {
	case verb == "" || verb == "list":
		return s.list(call)
	case verb == "approve" && code != "":
		return s.decide(call, code, Allow)
	case verb == "deny" && code != "":
		return s.decide(call, code, Deny)
	default:
		return call.Say("Send `/pairing approve CODE` or `/pairing deny CODE`. /pairing lists the codes.")
	}
}

func (s *Service) list(call command.Call) (command.Reply, error) {
	pending, err := store.Query(s.env.DB, s.store.Pending)
	switch {
	case err != nil:
		return command.Reply{}, err
	case len(pending) == 0:
		return call.Say("Nobody is asking for access.")
	case len(pending) == 1:
		card := s.card(pending[0])
		return command.Reply{Text: card.Text, Buttons: card.Buttons}, nil
	}
	slices.Reverse(pending)
	var list strings.Builder
	for _, r := range pending[:min(len(pending), maxListed)] {
		fmt.Fprintf(&list, "- %s: %s\n", render.Span(r.Code), s.asker(r))
	}
	if len(pending) > maxListed {
		list.WriteString("\n" + call.T("`channel pairing list` also shows the %d older ones.", len(pending)-maxListed) + "\n")
	}
	return call.Say("%s\nReply `/pairing approve CODE` or `/pairing deny CODE`.", list.String())
}

func (s *Service) decide(call command.Call, code string, decision Decision) (command.Reply, error) {
	var r Request
	err := s.env.DB.Write(func(tx *store.Tx) (err error) {
		tx.OnCommit(s.wakeUp)
		r, err = s.store.Decide(tx, code, decision, audit.PersonOf(call.Message.Sender))
		return err
	})
	switch {
	case errors.Is(err, ErrNoRequest):
		return call.Say("No request waits under that code. It has expired, or was decided already. /pairing lists those that wait.")
	case err != nil:
		return command.Reply{}, err
	case decision == Allow:
		return call.Say("%s is let in.", named(r.SubjectName, r.Subject))
	default:
		return call.Say("%s is turned away, and cannot ask again for an hour.", named(r.SubjectName, r.Subject))
	}
}

package pairing

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/render"
	"github.com/chanfleet/chanfleet/worker/store"
)

const (
	codeLength = 8
	// maxRequests is how many are kept. The oldest makes room, so that strangers cannot
	// keep a colleague from asking.
	maxRequests = 200
	// maxRelayed is how many of an hour's requests reach the operators one by one.
	maxRelayed = 10
	// pollInterval is how soon another process's decision is noticed, while a request waits.
	pollInterval = time.Second
)

// Service is one channel's pairing in its chats.
type Service struct {
	env    env.Env
	store  Store
	outbox *outbox.Outbox
	access config.Access
	wake   chan struct{}
}

// New returns a service.
func New(s env.Env, access config.Access, out *outbox.Outbox) *Service {
	return &Service{env: s, store: Store(s.Channel), outbox: out, access: access, wake: make(chan struct{}, 1)}
}

func (s *Service) inUse() bool {
	return s.access.SenderPolicy == config.Pairing || s.access.GroupPolicy == config.Pairing
}

// Ask files a request for a message's sender, or its group, and tells them and the operators.
// It repeats a code at most once a minute, so that a stranger cannot make the bot talk without end.
func (s *Service) Ask(tx *store.Tx, message *chat.Envelope, group bool) error {
	all, err := s.store.requests(tx)
	if err != nil {
		return err
	}
	r := newRequest(message, group)
	if i := slices.IndexFunc(all, func(p Request) bool { return p.Subject == r.Subject && p.Group == group }); i >= 0 {
		r = all[i]
	} else if err := s.file(tx, r, all); err != nil {
		return err
	}
	if r.decision != undecided {
		return nil
	}
	if first, err := s.firstIn(tx, time.Minute, r.Code); !first {
		return err
	}
	approve := render.Code("channel pairing approve " + s.env.Channel + " " + r.Code)
	text := s.env.T("You need to be let in first. An operator can approve you within the hour, and I will tell you then. This is the command:\n\n%s", approve)
	if group {
		text = s.env.T("This group needs to be let in first. An operator can approve it within the hour, and I will say so here. This is the command:\n\n%s", approve)
	}
	return s.outbox.EnqueueTx(tx, outbox.Message{To: message.Reply, Text: text})
}

func newRequest(message *chat.Envelope, group bool) Request {
	r := Request{Code: rand.Text()[:codeLength], Group: group, Created: store.Now(), from: message.Reply}
	r.Sender, r.SenderName = string(message.Sender.ID), prompttext.Name(message.Sender)
	r.Subject, r.SubjectName = r.Sender, r.SenderName
	if group {
		r.Subject, r.SubjectName = string(message.Reply.Chat), prompttext.Line(message.ChatName, 64)
	}
	return r
}

func (s *Service) firstIn(tx *store.Tx, period time.Duration, key string) (bool, error) {
	return tx.FirstSight(s.env.Channel, store.Key("pairing", key, strconv.FormatInt(store.Now()/period.Milliseconds(), 10)))
}

// file adds a request to the earlier ones, and relays it.
func (s *Service) file(tx *store.Tx, r Request, earlier []Request) (err error) {
	if len(earlier) >= maxRequests {
		err = s.store.remove(tx, earlier[0])
	}
	if err := cmp.Or(err, s.store.add(tx, r)); err != nil {
		return err
	}
	tx.OnCommit(s.wakeUp)
	card := s.card(r)
	if len(earlier) >= maxRelayed {
		if first, err := s.firstIn(tx, lifetime, "many"); !first {
			return err
		}
		card = outbox.Message{Text: s.env.T("Many people are asking for access, so I have stopped announcing each. /pairing lists them.")}
	}
	for _, card.To = range s.outbox.OperatorChats(s.access) {
		if !s.outbox.Full(card.To.Chat) {
			err = errors.Join(err, s.outbox.EnqueueTx(tx, card))
		}
	}
	return err
}

func (s *Service) card(r Request) outbox.Message {
	approve, deny := "/pairing approve "+r.Code, "/pairing deny "+r.Code
	return outbox.Message{
		Text:    s.asker(r) + "\n\n" + s.env.T("Anyone can choose a name, so go by the ID. Reply %s or %s.", render.Span(approve), render.Span(deny)),
		Buttons: []chat.Button{{Label: s.env.T("Approve"), Command: approve}, {Label: s.env.T("Deny"), Command: deny}},
	}
}

func (s *Service) asker(r Request) string {
	if r.Group {
		return s.env.T("%s asks to use me in the group %s.", named(r.SenderName, r.Sender), named(r.SubjectName, r.Subject))
	}
	return s.env.T("%s asks to be let in.", named(r.SenderName, r.Sender))
}

// named sets a stranger's name as code, where it cannot become a link or a command.
func named(name, id string) string {
	return render.Span(cmp.Or(name, id)) + " (ID " + render.Span(id) + ")"
}

func (s *Service) wakeUp() { routines.Wake(s.wake) }

// Run tells people how their requests were decided, by whichever process, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	for s.inUse() {
		var poll <-chan time.Time
		waiting, err := s.announce()
		if err != nil {
			s.env.Log.Warn("cannot read the pairing requests", "error", err)
		}
		if waiting || err != nil {
			poll = time.After(pollInterval)
		}
		select {
		case <-poll:
		case <-s.wake:
		case <-ctx.Done():
			return
		}
	}
}

// announce reports whether any request is still undecided.
func (s *Service) announce() (waiting bool, err error) {
	all, err := store.Query(s.env.DB, s.store.requests)
	for _, r := range all {
		if r.decision == undecided {
			waiting = true
		} else if !r.told {
			err = errors.Join(err, s.env.DB.Write(func(tx *store.Tx) error { return s.tell(tx, r) }))
		}
	}
	return waiting, err
}

func (s *Service) tell(tx *store.Tx, r Request) error {
	// It is gone if the approval was revoked meanwhile. One from an earlier release has no chat.
	found, err := tx.Changed("UPDATE pairing_requests SET told = true WHERE channel = ? AND code = ?", s.env.Channel, r.Code)
	if !found || r.from.Chat == "" {
		return err
	}
	text := s.env.T("You are let in. I did not keep what you wrote before, so send it again. /help shows what I can do.")
	if r.decision == Deny {
		text = s.env.T("An operator has declined the request for access. It can be made again in an hour.")
	} else if r.Group {
		text = s.env.T("This group is let in. I did not keep what was written before, so send it again.")
	}
	return s.outbox.EnqueueTx(tx, outbox.Message{To: r.from, Text: text})
}

package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	// threadTimeout leaves time to store a message within Slack's three seconds.
	threadTimeout = 1500 * time.Millisecond
	// maxEarlier bounds, in bytes, how much of a thread goes along. Its first message always does.
	maxEarlier = 32 << 10
	maxThreads = 4096
)

// errAskAgain means that an event is best left for Slack to repeat.
var errAskAgain = errors.New("its thread cannot be looked up now")

func threadKey(conversation string, thread chat.ThreadID) string {
	return conversation + " " + string(thread)
}

func (r *reader) remember(key string, ours bool) {
	if len(r.threads) >= maxThreads {
		clear(r.threads)
	}
	r.threads[key] = ours
}

func (r *reader) replies(ctx context.Context, m *message, limit string) (thread []message, more bool, err error) {
	var page struct {
		Messages []message `json:"messages"`
		More     bool      `json:"has_more"`
	}
	arguments := url.Values{"channel": {m.Conversation}, "ts": {string(m.Thread)}, "limit": {limit}}
	err = r.names.api.call(ctx, "conversations.replies", arguments, &page)
	return page.Messages, page.More, err
}

// placeInThread decides whether a message in a channel's thread is for the bot, and adds
// what the agent has missed there.
func (r *reader) placeInThread(ctx context.Context, m *message, e *chat.Envelope) error {
	ctx, cancel := context.WithTimeout(ctx, threadTimeout)
	defer cancel()
	key := threadKey(m.Conversation, m.Thread)
	// With replyInThread, a thread that began with a mention is the bot's: there people go on without one.
	if !e.Mentioned && r.inThread && !strings.HasPrefix(m.Text, "<@") {
		if _, known := r.threads[key]; !known {
			first, _, err := r.replies(ctx, m, "1")
			if err != nil && !wire.Is(err, chat.Refused) {
				return fmt.Errorf("%w: %w", errAskAgain, err)
			}
			r.remember(key, len(first) > 0 && r.mentions(first[0]))
		}
		e.Mentioned = r.threads[key]
	}
	if r.mentions(*m) && !strings.HasPrefix(e.Text, "/") {
		r.addEarlier(ctx, m, e)
	}
	return nil
}

func (r *reader) mentions(m message) bool {
	_, toUs := spell(m.Text, r.me)
	return toUs
}

// addEarlier adds the thread's messages since the bot was last asked there.
func (r *reader) addEarlier(ctx context.Context, m *message, e *chat.Envelope) {
	thread, more, err := r.replies(ctx, m, "1000")
	if err != nil {
		r.names.log.Warn("a thread could not be read", "error", err)
		e.Unread = append(e.Unread, r.language.T("the thread's earlier messages"))
		return
	}
	missed := r.missed(slices.DeleteFunc(thread, func(other message) bool { return other.TS >= m.TS }))
	room := maxEarlier
	for i, other := range slices.Backward(missed) {
		said := chat.Envelope{}
		said.Text, _ = spell(other.Text, "")
		for _, a := range other.Attachments {
			r.addAttachment(&said, a)
			said.Text = cmp.Or(said.Text, a.Text) // Other apps often write only there.
		}
		addFiles(&said.Text, &said.Attachments, other.Files)
		if room -= len(said.Text); room < 0 && i > 0 {
			more = true
			continue
		}
		e.Earlier = append(e.Earlier, chat.Quote{Author: cmp.Or(r.names.user(ctx, other.User), string(other.User)), Text: said.Text})
		if other.TS == string(m.Thread) {
			e.Attachments = append(e.Attachments, wire.Quoted(said.Attachments)...)
		}
	}
	if slices.Reverse(e.Earlier); more {
		e.Unread = append(e.Unread, r.language.T("a part of this long thread"))
	}
}

// missed leaves out the bot's own replies, and all up to the last request that it answered.
func (r *reader) missed(thread []message) (missed []message) {
	asked := 0
	for i, m := range thread {
		switch text, toUs := spell(m.Text, r.me); {
		case m.User == r.me && i > 0:
			missed, asked = missed[asked:], 0
		case toUs && strings.HasPrefix(command(text), "/"):
		case toUs:
			missed = append(missed, m)
			asked = len(missed)
		default:
			missed = append(missed, m)
		}
	}
	return missed
}

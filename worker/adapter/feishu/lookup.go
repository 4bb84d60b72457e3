package feishu

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	// lookupTimeout leaves time to store an event within Feishu's three seconds.
	lookupTimeout = 2 * time.Second
	mergedForward = "merge_forward"
	maxBriefed    = 4096
)

// errAskAgain means that an event is best left for Feishu to repeat.
var errAskAgain = errors.New("the message that it refers to cannot be looked up now")

// lookUp fetches a message that an event only names. A merged forward is followed by
// the messages in it. The list is empty on a failure.
func (in *intake) lookUp(ctx context.Context, id chat.MessageID) ([]stored, error) {
	var found result[storedList]
	err := in.api.do(ctx, wire.Request{URL: messagePath(id) + "?card_msg_content_type=user_card_content"}, &found)
	if err != nil {
		in.log.Warn("a message could not be looked up", "message", id, "error", err)
	}
	return found.Data.Items, err
}

func (m stored) content() content {
	if m.Deleted || m.Type == mergedForward {
		return content{}
	}
	return readContent(m.ID, m.Type, m.Body.Content, m.Mentions)
}

func forBot(e *chat.Envelope) bool { return !e.Reply.Group || e.Mentioned }

// addQuote adds the message that e replies to. One that is for the bot in any case
// can do without it.
func (in *intake) addQuote(ctx context.Context, e *chat.Envelope, id chat.MessageID) error {
	e.Quote = &chat.Quote{ID: id}
	found, err := in.lookUp(ctx, id)
	if err != nil && !forBot(e) && !wire.Is(err, chat.Refused) {
		return errAskAgain
	}
	if len(found) == 0 {
		e.Unread = append(e.Unread, in.language.T("the quoted message"))
		return nil
	}
	e.Mentioned = e.Mentioned || found[0].Sender.ID == in.api.appID
	said := found[0].content()
	e.Quote.Author, e.Quote.Text = found[0].Sender.Name, said.text
	// A file or a forward cannot carry a mention, so a reply to it is how a group hands it over.
	e.Attachments, e.Unread = append(e.Attachments, wire.Quoted(said.files)...), append(e.Unread, said.unread...)
	in.passOn(e, found[1:])
	return nil
}

// addForward fills in a merged forward, whose event holds nothing of it.
func (in *intake) addForward(ctx context.Context, e *chat.Envelope) error {
	if !forBot(e) {
		return nil
	}
	found, err := in.lookUp(ctx, e.ID)
	switch {
	case err != nil && !wire.Is(err, chat.Refused):
		return errAskAgain
	case len(found) < 2:
		e.Unread = []string{mergedForward}
	default:
		in.passOn(e, found[1:])
	}
	return nil
}

func (in *intake) passOn(e *chat.Envelope, forwarded []stored) {
	for _, m := range forwarded {
		said := m.content()
		if said.text != "" {
			e.Forwarded = append(e.Forwarded, chat.Quote{Author: cmp.Or(m.Sender.Name, m.Sender.ID), Text: said.text})
		}
		if e.Unread = append(e.Unread, said.unread...); len(said.files) > 0 { // Feishu serves none of them.
			e.Unread = append(e.Unread, in.language.T("a file in a forward"))
		}
	}
}

// addRoot adds a thread's first message, which was written outside the thread and so
// is not in its session. After a failure the next message tries again.
func (in *intake) addRoot(ctx context.Context, e *chat.Envelope, root chat.MessageID) {
	if !forBot(e) || strings.HasPrefix(e.Text, "/") || in.briefed.has(e) {
		return
	}
	found, _ := in.lookUp(ctx, root)
	if len(found) == 0 {
		return
	}
	said := found[0].content()
	e.Earlier = []chat.Quote{{Author: found[0].Sender.Name, Text: said.text}}
	e.Attachments = append(e.Attachments, wire.Quoted(said.files)...)
	in.passOn(e, found[1:])
}

// briefed remembers who has had a thread's first message sent along. It goes by sender,
// since the gates may refuse one, and stays in memory: a restart only repeats it once.
type briefed struct {
	mu      sync.Mutex
	senders map[threadSender]bool
}

type threadSender struct {
	thread chat.ThreadID
	sender chat.UserID
}

func (b *briefed) has(e *chat.Envelope) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.senders[threadSender{e.Reply.Thread, e.Sender.ID}]
}

// note takes a stored envelope. One that opens a topic is that first message itself.
func (b *briefed) note(e *chat.Envelope) {
	opens := e.Reply.Thread != "" && e.Reply.Handle == "" && forBot(e)
	if len(e.Earlier) == 0 && !opens {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.senders == nil || len(b.senders) >= maxBriefed {
		b.senders = map[threadSender]bool{}
	}
	b.senders[threadSender{e.Reply.Thread, e.Sender.ID}] = true
}

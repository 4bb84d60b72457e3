package wizard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/worker"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/flow/reconnect"
)

// A platform offers strangers' messages again and again, since none is acknowledged.
// The pause before each further look grows between these bounds.
const (
	shortestPause = 200 * time.Millisecond
	longestPause  = 3 * time.Second
)

// errLeft ends a connection without acknowledging what it brought.
var errLeft = errors.New("the messages are left for the service")

// meetOwner listens until the person at the terminal says that a sender is them,
// and returns that sender's messages. It acknowledges none, theirs or others'.
func meetOwner(ctx context.Context, s *screen.Screen, connected *worker.Probe, ch *config.Channel) ([]chat.Envelope, error) {
	how := "send %s a direct message"
	if ch.GroupPolicy != config.Disabled {
		how = "mention %s in a message"
	}
	// Some platforms drop what is sent before the bot listens.
	door := &peekInbox{listening: sync.OnceFunc(func() {
		s.Say("")
		s.Say("Now "+how+", so that it learns who you are. Waiting...", connected.Account.Name)
	})}
	pause := shortestPause
	asked := map[sighting]bool{}
	for pacer, told := reconnect.NewPacer(), ""; ; {
		failure := connected.Receive(ctx, door)
		messages := slices.DeleteFunc(door.take(), func(m chat.Envelope) bool {
			return m.Sender.ID == "" || m.Sender.Bot || m.Pressed || m.Reply.Group && (!m.Mentioned || ch.GroupPolicy == config.Disabled)
		})
		if own, err := recognise(ctx, s, messages, asked); own != nil || err != nil {
			return own, err
		}
		switch {
		case ctx.Err() != nil:
			return nil, screen.ErrCancelled
		case failure == nil || errors.Is(failure, errLeft):
			if pause < longestPause && 2*pause >= longestPause {
				s.Say("Others' messages are waiting for this bot. If yours does not show, press Ctrl-C and use --pair-later.")
			}
			routines.Sleep(ctx, pause)
			pause = min(2*pause, longestPause)
		case !reconnect.Passing(failure):
			return nil, fmt.Errorf("the bot cannot receive messages: %w", failure)
		default:
			if failure.Error() != told {
				told = failure.Error()
				s.Explain("Trying again: ", told)
			}
			pacer.Wait(ctx, failure)
		}
	}
}

// recognise asks about each sender who has written something new, the latest first.
// Anyone can copy a name, so it shows the text as well.
func recognise(ctx context.Context, s *screen.Screen, messages []chat.Envelope, asked map[sighting]bool) ([]chat.Envelope, error) {
	for _, m := range slices.Backward(messages) {
		if asked[sighting{m.Sender.ID, m.ID}] {
			continue
		}
		theirs := slices.DeleteFunc(slices.Clone(messages), func(other chat.Envelope) bool { return other.Sender.ID != m.Sender.ID })
		for _, own := range theirs {
			asked[sighting{own.Sender.ID, own.ID}] = true
		}
		s.Say("%s (ID %s) wrote: %q", prompttext.Name(m.Sender), m.Sender.ID, prompttext.Cut(m.Text, 80))
		if yes, err := s.Confirm(ctx, "Is that you? They will be able to run the agent on this machine."); err != nil {
			return nil, err
		} else if yes {
			return theirs, nil
		}
		s.Say("They stay out. If that was you, write to the bot again. Waiting for you...")
	}
	return nil, nil
}

// peekInbox is a chat.Inbox that looks at messages and takes none.
type peekInbox struct {
	listening func()

	mu     sync.Mutex
	seen   []chat.Envelope
	cursor string
}

func (p *peekInbox) Accept(_ context.Context, batch chat.Batch) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.seen = append(p.seen, batch.Envelopes...); len(p.seen) > 0 {
		return errLeft
	}
	if batch.Cursor != "" {
		p.cursor = batch.Cursor
	}
	return nil
}

func (p *peekInbox) Cursor() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.cursor
}

func (p *peekInbox) Alive() { p.listening() }

func (p *peekInbox) take() (seen []chat.Envelope) {
	p.mu.Lock()
	defer p.mu.Unlock()
	seen, p.seen = p.seen, nil
	return seen
}

// sighting is a message as the platform offers it, again and again.
type sighting struct {
	sender  chat.UserID
	message chat.MessageID
}

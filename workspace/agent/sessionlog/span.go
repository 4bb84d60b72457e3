package sessionlog

import (
	"context"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/proto/agentpb"
)

// The limits of one turn. Interactions that are put to a person are not counted.
const (
	// MaxText bounds the answer. The rest is cut, and the result says so.
	MaxText = 16 << 20
	// MaxOutput bounds images and links together, in the same way.
	MaxOutput = 32 << 20
	// MaxNews bounds all other events, which only show progress, and are then left out.
	MaxNews = 32 << 20
	// MinEventSize is what an event counts as at least.
	MinEventSize = 8 << 10

	// messageSize is the size at which a reader's message is full.
	messageSize = 1 << 20
)

// Span is the part of a log that belongs to one turn.
type Span struct {
	log   *Log
	turn  string
	first uint64

	// chunks is text that has not become an entry yet.
	chunks     strings.Builder
	newMessage bool
	// tail is the end of the answer so far.
	tail                string
	text, output, news  int
	textFull, truncated bool
	refused             bool
	result              *agentpb.Result
}

// Begin starts a turn's span, whose entries are kept until Release.
func (l *Log) Begin(turn string) *Span {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := &Span{log: l, turn: turn, first: l.last + 1}
	l.spans = append(l.spans, s)
	return s
}

// Release lets the log forget the span.
func (s *Span) Release() {
	l := s.log
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spans = slices.DeleteFunc(l.spans, func(other *Span) bool { return other == s })
	l.trimLocked()
}

// Add records an entry of the turn, within its limits. After Ended nothing is added.
func (s *Span) Add(e Entry) {
	l := s.log
	l.mu.Lock()
	defer l.mu.Unlock()
	if s.result != nil {
		return
	}
	e.Turn = s.turn
	text := e.Event.GetText()
	if e.Kind == Settled {
		outcome := e.Event.GetInteraction().GetOutcome()
		s.refused = outcome.GetBy() == agentpb.SettledBy_SETTLED_BY_ANSWER && outcome.GetChoice() == bridge.Deny
	} else if text != nil || e.Event.GetTool().GetBegins() {
		s.refused = false
	}
	if e.Event != nil && !s.admitLocked(e) {
		e.Event, text = nil, nil
	}
	switch {
	case l.feed == nil && e.Event == nil && e.Kind == Update:
		return
	case l.feed == nil && text != nil:
		// Only a feed's readers need the agent's own chunks, which can be a word each.
		if text.GetNewMessage() {
			s.flushLocked()
			s.newMessage = true
		}
		s.chunks.WriteString(text.GetText())
	default:
		if e.Kind == Ended {
			s.result, e.Result.Truncated = e.Result, s.truncated
		}
		s.flushLocked()
		l.appendLocked(e)
	}
	if e.Kind == Asked || e.Kind == Ended || e.Event.GetChatCall() != nil {
		l.publishLocked()
	} else {
		l.holdLocked()
	}
}

// JustRefused reports whether a person has refused a request, and the agent has not gone on since.
func (s *Span) JustRefused() bool {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	return s.refused
}

// Truncate notes that a part of the answer was lost to a limit.
func (s *Span) Truncate() {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	s.truncated = true
}

// admitLocked counts an event against its limit, and reports whether any of it fits.
func (s *Span) admitLocked(e Entry) bool {
	if text := e.Event.GetText(); text != nil {
		return s.fitLocked(text)
	}
	size := max(proto.Size(e.Event), MinEventSize)
	switch {
	case e.Kind != Update, e.Event.GetSteered() != nil, e.Event.GetChatCall() != nil: // Someone acts on these.
		return true
	case e.Event.GetOutput() != nil:
		s.output += size
		s.truncated = s.truncated || s.output > MaxOutput
		return s.output <= MaxOutput
	}
	s.news += size
	return s.news <= MaxNews
}

// fitLocked puts a blank line before a new message, and cuts the text at the limit.
func (s *Span) fitLocked(piece *agentpb.Text) bool {
	text := piece.GetText()
	if s.textFull || text == "" {
		return false
	}
	if piece.GetNewMessage() && s.tail != "" {
		switch {
		case strings.Contains(s.tail+text[:min(2, len(text))], "\n\n"):
		case strings.HasSuffix(s.tail, "\n") || text[0] == '\n':
			text = "\n" + text
		default:
			text = "\n\n" + text
		}
	}
	if room := MaxText - s.text; len(text) > room {
		text, s.textFull, s.truncated = strings.ToValidUTF8(text[:room], ""), true, true
	}
	if s.text, piece.Text = s.text+len(text), text; len(text) < 2 {
		text = s.tail + text
	}
	s.tail = text[max(0, len(text)-2):]
	return piece.GetText() != ""
}

func (s *Span) flushLocked() {
	if s.chunks.Len() == 0 {
		return
	}
	text := &agentpb.Text{Text: s.chunks.String(), NewMessage: s.newMessage}
	s.chunks.Reset()
	s.newMessage = false
	s.log.appendLocked(Entry{Turn: s.turn, Event: &agentpb.Event{Kind: &agentpb.Event_Text{Text: text}}})
}

// Read calls progress with the turn from its beginning, and returns nil after the
// call that had the result. The events must not be changed.
func (s *Span) Read(ctx context.Context, progress func(*agentpb.Progress) error) error {
	s.log.mu.Lock()
	ready := s.log.watchLocked()
	s.log.mu.Unlock()
	defer s.log.unwatch(ready)
	for cursor := s.first - 1; ; {
		select {
		case <-ready:
		case <-ctx.Done():
			return ctx.Err()
		}
		for step := s.next(&cursor); step != nil; step = s.next(&cursor) {
			if err := progress(step); err != nil || step.GetResult() != nil {
				return err
			}
		}
	}
}

// next returns the message that follows the cursor, or nil if there is none yet.
func (s *Span) next(cursor *uint64) *agentpb.Progress {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	var events []*agentpb.Event
	size := 0
	for _, e := range after(s.log.entries, *cursor) {
		if size >= messageSize {
			return &agentpb.Progress{Events: events}
		}
		if *cursor = e.ID; e.Turn == s.turn && e.Event != nil {
			events, size = append(events, e.Event), size+proto.Size(e.Event)
		}
	}
	if events == nil && s.result == nil {
		return nil
	}
	return &agentpb.Progress{Events: events, Result: s.result}
}

package sessionlog_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/sessionlog"
)

func newLog() *sessionlog.Log {
	secrets := new(redact.Set)
	secrets.Add("canary-secret")
	return sessionlog.New(secrets, 25*time.Millisecond)
}

func text(piece string, newMessage bool) sessionlog.Entry {
	return sessionlog.Entry{Event: &agentpb.Event{Kind: &agentpb.Event_Text{Text: &agentpb.Text{Text: piece, NewMessage: newMessage}}}}
}

func tool(call *agentpb.Tool) sessionlog.Entry {
	return sessionlog.Entry{Event: &agentpb.Event{Kind: &agentpb.Event_Tool{Tool: call}}}
}

func asked() sessionlog.Entry {
	return sessionlog.Entry{Kind: sessionlog.Asked, Event: &agentpb.Event{Kind: &agentpb.Event_Interaction{Interaction: &agentpb.Interaction{}}}}
}

// finish ends the turn, and reads all of it.
func finish(t *testing.T, span *sessionlog.Span) (answer string, others []*agentpb.Event, result *agentpb.Result) {
	t.Helper()
	span.Add(sessionlog.Entry{Kind: sessionlog.Ended, Result: &agentpb.Result{}})
	err := span.Read(t.Context(), func(step *agentpb.Progress) error {
		for _, event := range step.GetEvents() {
			if answer += event.GetText().GetText(); event.GetText() == nil {
				others = append(others, event)
			}
		}
		result = step.GetResult()
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return answer, others, result
}

func TestNewsIsHeldButAnInteractionIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		span, steps := newLog().Begin("t"), make(chan *agentpb.Progress)
		go func() { _ = span.Read(t.Context(), func(p *agentpb.Progress) error { steps <- p; return nil }) }()
		start := time.Now()
		span.Add(text("a", false))
		time.Sleep(20 * time.Millisecond)
		span.Add(text("b", false))
		if step := <-steps; step.GetEvents()[0].GetText().GetText() != "ab" || time.Since(start) != 25*time.Millisecond {
			t.Errorf("got %v after %v", step, time.Since(start))
		}
		span.Add(asked())
		if step := <-steps; step.GetEvents()[0].GetInteraction() == nil || time.Since(start) != 25*time.Millisecond {
			t.Errorf("got %v after %v", step, time.Since(start))
		}
	})
}

func TestOneBlankLineBetweenMessages(t *testing.T) {
	for _, c := range [][3]string{
		{"a", "b", "a\n\nb"}, {"a\n", "b", "a\n\nb"}, {"a", "\nb", "a\n\nb"}, {"a\n", "\nb", "a\n\nb"},
		{"a\n\n", "b", "a\n\nb"}, {"", "b", "b"}, {"a", "", "a"},
	} {
		span := newLog().Begin("t")
		span.Add(text(c[0], false))
		span.Add(text(c[1], true))
		if got, _, _ := finish(t, span); got != c[2] {
			t.Errorf("%q and %q gave %q", c[0], c[1], got)
		}
	}
}

func TestLimitsSpareInteractionsAndWholeCharacters(t *testing.T) {
	const most = sessionlog.MaxNews / sessionlog.MinEventSize
	span := newLog().Begin("t")
	for range 2 * most {
		span.Add(tool(&agentpb.Tool{}))
	}
	span.Add(asked())
	span.Add(text(strings.Repeat("語", sessionlog.MaxText/3+1), false))
	answer, others, result := finish(t, span)
	if len(answer) != sessionlog.MaxText/3*3 || len(others) != most+1 || !result.GetTruncated() {
		t.Errorf("got %d bytes, %d other events and %v", len(answer), len(others), result)
	}
}

func TestASpanAndTheFeedReadTheSameMaskedEntries(t *testing.T) {
	log := newLog()
	span, other, feed := log.Begin("t"), log.Begin("other"), log.Follow()
	entry := tool(&agentpb.Tool{Output: "a canary-secret"})
	entry.Raw = `"canary-secret"`
	span.Add(entry)
	other.Add(text("not this turn's", false))
	if got := feed.After(0); len(got) != 2 || got[0].Raw != `"[redacted]"` {
		t.Errorf("the feed has %+v", got)
	}
	for range sessionlog.MaxEvents {
		log.Add(sessionlog.Entry{}) // The feed lets go of the turn, and the span does not.
	}
	if answer, others, _ := finish(t, span); answer != "" || others[0].GetTool().GetOutput() != "a [redacted]" {
		t.Errorf("the span has %q and %v", answer, others)
	}
}

func TestSlowReaderSeesAGapAndTheEnd(t *testing.T) {
	log := newLog()
	log.Follow().Close("")
	feed := log.Follow()
	sub, _ := feed.Subscribe(0)
	for range sessionlog.MaxEvents + 10 {
		log.Add(sessionlog.Entry{})
	}
	<-sub.Ready()
	if entries, open := sub.Take(); !open || len(entries) != sessionlog.MaxEvents || entries[0].ID != 11 {
		t.Fatalf("got %d entries from %d", len(entries), entries[0].ID)
	}
	feed.Close("{}")
	log.Add(sessionlog.Entry{})
	<-sub.Ready()
	if entries, open := sub.Take(); open || len(entries) != 1 || entries[0].Kind != sessionlog.Closed {
		t.Errorf("got %v, open %v", entries, open)
	}
}

func TestByteCapKeepsTheNewest(t *testing.T) {
	log := newLog()
	feed := log.Follow()
	log.Add(sessionlog.Entry{Raw: "{}"})
	log.Add(sessionlog.Entry{Raw: strings.Repeat(" ", sessionlog.MaxBytes+1)})
	if earliest, last := feed.Bounds(); earliest != 2 || last != 2 || len(feed.After(1)) != 1 || len(feed.After(9)) != 0 {
		t.Errorf("kept %d to %d", earliest, last)
	}
}

func TestSubscribersAreBounded(t *testing.T) {
	feed := newLog().Follow()
	var last *sessionlog.Subscription
	for range sessionlog.MaxSubscribers {
		last, _ = feed.Subscribe(0)
	}
	if _, err := feed.Subscribe(0); !errors.Is(err, sessionlog.ErrTooManySubscribers) {
		t.Fatalf("got %v", err)
	}
	last.Close()
	if _, err := feed.Subscribe(0); err != nil {
		t.Error(err)
	}
}

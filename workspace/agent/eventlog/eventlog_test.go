package eventlog_test

import (
	"errors"
	"testing"

	"github.com/chanfleet/chanfleet/workspace/agent/eventlog"
)

func TestSlowReaderSeesAGapAndTheEnd(t *testing.T) {
	log := eventlog.New()
	sub, _ := log.Subscribe(0)
	for range eventlog.MaxEvents + 10 {
		log.Append("e", "", nil)
	}
	<-sub.Ready()
	if events, open := sub.Take(); !open || len(events) != eventlog.MaxEvents || events[0].ID != 11 {
		t.Fatalf("got %d events from %d", len(events), events[0].ID)
	}
	log.Append("last", "", nil)
	log.Close()
	log.Append("late", "", nil)
	<-sub.Ready()
	if events, open := sub.Take(); open || len(events) != 1 || events[0].Type != "last" {
		t.Errorf("got %v, open %v", events, open)
	}
}

func TestByteCapKeepsTheNewest(t *testing.T) {
	log := eventlog.New()
	log.Append("small", "", []byte("{}"))
	log.Append("huge", "", make([]byte, eventlog.MaxBytes+1))
	if earliest, last := log.Bounds(); earliest != 2 || last != 2 || len(log.After(1)) != 1 || len(log.After(9)) != 0 {
		t.Errorf("kept %d to %d", earliest, last)
	}
}

func TestSubscribersAreBounded(t *testing.T) {
	log := eventlog.New()
	var last *eventlog.Subscription
	for range eventlog.MaxSubscribers {
		last, _ = log.Subscribe(0)
	}
	if _, err := log.Subscribe(0); !errors.Is(err, eventlog.ErrTooManySubscribers) {
		t.Fatalf("got %v", err)
	}
	last.Close()
	if _, err := log.Subscribe(0); err != nil {
		t.Error(err)
	}
}

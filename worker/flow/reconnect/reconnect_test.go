package reconnect_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/reconnect"
)

func TestAdapterThatHangsFailsAfterTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release, began := make(chan struct{}), time.Now()
		defer close(release)
		_, err := reconnect.Within(t.Context(), func(context.Context) (int, error) {
			<-release
			return 0, nil
		})
		if time.Since(began) != 10*time.Second || !strings.Contains(fmt.Sprint(err), "no answer within 10s") || !reconnect.Passing(err) {
			t.Errorf("after %s: %v", time.Since(began), err)
		}
	})
}

// script is an adapter whose connections end as listed; the one after them stays.
type script struct {
	chat.Adapter
	endings []error
	starts  []time.Time
}

func (s *script) Receive(ctx context.Context, inbox chat.Inbox) error {
	if s.starts = append(s.starts, time.Now()); len(s.starts) <= len(s.endings) {
		return s.endings[len(s.starts)-1]
	}
	inbox.Alive()
	<-ctx.Done()
	return nil
}

func (*script) Accept(context.Context, string, chat.Batch) error { return nil }
func (*script) Receiving(bool)                                   {}
func (*script) Cursor(string) (string, error)                    { return "", nil }

func TestReconnectsAtThePaceThatEachEndingCallsFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := errors.New("down")
		s := &script{endings: []error{
			nil, down, down,
			&chat.Error{Fault: chat.Limited, Wait: time.Minute, Err: errors.New("limited")},
			&chat.Error{Fault: chat.Unauthorized, Err: errors.New("revoked")},
		}}
		var reports []error
		resets := 0
		ctx, stop := context.WithTimeout(t.Context(), time.Hour)
		defer stop()
		reconnect.Receiver{
			Adapter: s, Flow: s, Log: slog.New(slog.DiscardHandler),
			Report: func(err error) { reports = append(reports, err) }, Reset: func() { resets++ },
		}.Run(ctx, "bot")

		for i, want := range [][2]time.Duration{{0, 0}, {1, time.Second}, {1, time.Second}, {time.Minute, time.Minute}, {5 * time.Minute, 5 * time.Minute}} {
			if pause := s.starts[i+1].Sub(s.starts[i]); pause < want[0] || pause > want[1] {
				t.Errorf("after %v: paused for %s", s.endings[i], pause)
			}
		}
		if got := fmt.Sprint(reports); got != "[down limited revoked <nil>]" || resets != 4 {
			t.Errorf("reported %s, with %d fresh transports", got, resets)
		}
	})
}

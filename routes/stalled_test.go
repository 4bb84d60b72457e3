package routes

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/routes/internal/body"
)

// stalledReader does something else while the daemon writes to it.
type stalledReader struct {
	*httptest.ResponseRecorder
	deadline  time.Time
	meanwhile func()
}

func (s *stalledReader) SetWriteDeadline(at time.Time) error {
	s.deadline = at
	return nil
}

func (s *stalledReader) Write(data []byte) (int, error) {
	s.meanwhile()
	return s.ResponseRecorder.Write(data)
}

func TestAStalledReaderHasADeadlineAndHoldsUpNoChange(t *testing.T) {
	r := newRig(t)
	for _, path := range []string{"/workspace/channel/outbox", "/workspace/channel/observed-contacts", "/workspace/channels/ops/pairing-requests", "/metrics"} {
		reader := &stalledReader{ResponseRecorder: httptest.NewRecorder()}
		reader.meanwhile = func() {
			if _, err := r.fleet.Stop(r.ctx); err != nil || reader.deadline.IsZero() {
				t.Errorf("%s: the deadline is %v, and a change gave %v", path, reader.deadline, err)
			}
		}
		request := httptest.NewRequestWithContext(r.ctx, http.MethodGet, path, nil)
		request.Header.Set("Authorization", "Bearer "+token)
		if r.handler.ServeHTTP(reader, request); reader.Code != http.StatusOK || reader.Body.Len() == 0 {
			t.Errorf("%s: %d %s", path, reader.Code, reader.Body)
		}
	}
}

func TestUnverifiedBodiesShareABudget(t *testing.T) {
	r := newRig(t)
	r.run("ops")
	part := make([]byte, 4<<20)
	var requests sync.WaitGroup
	var senders []*io.PipeWriter
	for range body.BudgetBytes / len(part) {
		unfinished, sender := io.Pipe()
		senders = append(senders, sender)
		request := httptest.NewRequestWithContext(r.ctx, http.MethodPost, "/channels/ops/webhooks/ci", unfinished)
		request.Header.Set("X-GitHub-Event", "push")
		requests.Go(func() { r.handler.ServeHTTP(httptest.NewRecorder(), request) })
		must(sender.Write(part))
		must(sender.Write(nil)) // It returns at the next read, when the part has been counted.
	}
	r.hook(hookSecret).refused(http.StatusServiceUnavailable, "")
	r.run("ops", "side")
	for _, sender := range senders {
		r.ok(sender.Close())
	}
	requests.Wait()
	r.hook(hookSecret).want(http.StatusAccepted)
}

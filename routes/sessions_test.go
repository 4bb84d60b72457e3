package routes

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/client"
	"github.com/chanfleet/chanfleet/test/scripted"
	"github.com/chanfleet/chanfleet/workspace/agent/sessionlog"
)

type sseFrame[T any] struct {
	id, name string
	data     T
}

// readFrames reads a stream as a browser does, up to its nth event.
func readFrames[T any](t *testing.T, stream io.Reader, n int) (frames []sseFrame[T]) {
	t.Helper()
	var frame sseFrame[T]
	for lines := bufio.NewScanner(stream); len(frames) < n; {
		if !lines.Scan() {
			t.Fatalf("the stream ended after %v: %v", frames, lines.Err())
		}
		switch field, value, _ := strings.Cut(lines.Text(), ": "); field {
		case "id":
			frame.id = value
		case "event":
			frame.name = value
		case "data":
			if err := json.Unmarshal([]byte(value), &frame.data); err != nil {
				t.Fatal(err)
			}
			frames, frame = append(frames, frame), sseFrame[T]{}
		}
	}
	return frames
}

// reader follows a session through the client.
type reader struct {
	t    *testing.T
	next func() (api.Event, error, bool)
	seen []api.Event
}

func (r *rig) prompt(s client.Session, text string) *reader {
	accepted := must(s.Prompt(r.ctx, api.Content{Type: "text", Text: text}))
	next, stop := iter.Pull2(s.Events(r.ctx, accepted.Cursor))
	r.t.Cleanup(stop)
	return &reader{t: r.t, next: next}
}

func (r *reader) until(kind api.EventType) api.Event {
	r.t.Helper()
	for {
		event, err, more := r.next()
		if err != nil || !more {
			r.t.Fatalf("the events ended before %s: %v", kind, err)
		}
		if r.seen = append(r.seen, event); event.Type == kind {
			return event
		}
	}
}

// answer is all that the agent has said.
func (r *reader) answer() string {
	var text strings.Builder
	for _, event := range r.seen {
		var data struct {
			Update struct {
				SessionUpdate string
				Content       api.Content
			}
		}
		if json.Unmarshal(event.Data, &data) == nil && data.Update.SessionUpdate == "agent_message_chunk" {
			text.WriteString(data.Update.Content.Text)
		}
	}
	return text.String()
}

func (r *rig) session() client.Session {
	return must(r.client.OpenSession(r.ctx, api.SessionRequest{SessionScope: api.ScopeThread}))
}

func TestASessionFromPromptToCloseAndBack(t *testing.T) {
	r := newRig(t)
	s := r.session()
	path := "/session/" + s.SessionID
	r.send("POST "+path+"/prompt", `{}`).refused(http.StatusBadRequest, api.CodeInvalidRequest)
	r.send("POST "+path+"/cancel", "", api.HeaderClientID, "nobody").refused(http.StatusBadRequest, api.CodeInvalidClientID)
	r.send("GET "+path+"/events", "", api.HeaderLastEventID, "-1").refused(http.StatusBadRequest, api.CodeInvalidRequest)

	turn := r.prompt(s, "@@ask(ls)")
	var asked struct{ RequestID string }
	r.ok(json.Unmarshal(turn.until(api.EventPermissionRequest).Data, &asked))
	r.send("POST /permission/"+asked.RequestID, `{"outcome":{"outcome":"selected","optionId":"none"}}`).refused(http.StatusBadRequest, api.CodeInvalidOption)
	r.ok(s.Vote(r.ctx, asked.RequestID, api.Outcome{Outcome: api.OutcomeSelected, OptionID: "allowed"}))
	if turn.until(api.EventTurnComplete); turn.answer() != "allowed" {
		t.Errorf("the agent said %q", turn.answer())
	}

	turn = r.prompt(s, "@@wait(never)")
	r.agent.Await("never")
	r.ok(s.Cancel(r.ctx))
	if end := turn.until(api.EventTurnComplete); !strings.Contains(string(end.Data), `"stopReason":"cancelled"`) {
		t.Errorf("the turn ended with %s", end.Data)
	}
	r.ok(s.Close(r.ctx))
	turn.until(api.EventSessionClosed)
	if _, err, more := turn.next(); more {
		t.Errorf("the events go on after the close: %v", err)
	}
	r.send("DELETE "+path, "").want(http.StatusNotFound, `"sessionId":"`+s.SessionID+`"`)

	_, loaded, err := r.client.LoadSession(r.ctx, s.SessionID, "")
	r.ok(err)
	if history := (&reader{seen: loaded.CompactedReplay}).answer(); !strings.Contains(history, scripted.History) || loaded.LastEventID == 0 {
		t.Errorf("loaded %q up to event %d", history, loaded.LastEventID)
	}
	r.send("POST /session/none/load", "").refused(http.StatusNotFound, api.CodeSessionNotFound)
}

func TestTheSharedSessionIsJoinedOnlyOnItsOwnTerms(t *testing.T) {
	r := newRig(t)
	first := must(r.client.OpenSession(r.ctx, api.SessionRequest{ApprovalMode: "yolo"}))
	for _, body := range []string{``, `{"approvalMode":"yolo"}`} {
		r.send("POST /session", body).want(http.StatusOK, `"attached":true`, first.SessionID)
	}
	r.send("POST /session", `{"approvalMode":"plan"}`).refused(http.StatusConflict, api.CodeSessionConflict)
	r.send("POST /session/"+first.SessionID+"/load", `{"approvalMode":"default"}`).refused(http.StatusConflict, api.CodeSessionConflict)
	r.send("POST /session", `{"approvalMode":"plan","sessionScope":"thread"}`).want(http.StatusOK, `"attached":false`)
}

func TestTheClientResumesABrokenStream(t *testing.T) {
	r := newRig(t)
	turn := r.prompt(r.session(), "@@chunks(50) @@wait(cut) @@say(end)")
	turn.until(api.EventSessionUpdate)
	r.server.CloseClientConnections()
	r.agent.Open("cut")
	turn.until(api.EventTurnComplete)
	if want := scripted.Chunks(50) + "end"; turn.answer() != want {
		t.Errorf("got %q, want %q", turn.answer(), want)
	}
}

func TestReplay(t *testing.T) {
	r := newRig(t)
	s := r.session()
	log := must(r.agents.Sessions().Get(s.SessionID)).Log
	// A turn adds its prompt, its chunks and its end.
	turn := func(chunks int) { r.prompt(s, fmt.Sprintf("@@chunks(%d)", chunks)).until(api.EventTurnComplete) }
	// outline gives the ID of each numbered frame, and the data of the others.
	outline := func(n int, then func(), headers ...string) (frames []json.RawMessage) {
		stream := r.open("GET /session/"+s.SessionID+"/events", "", headers...)
		defer stream.Body.Close()
		if epoch := stream.Header.Get(api.HeaderEventEpoch); epoch != log.Epoch() {
			t.Errorf("epoch %q", epoch)
		}
		then()
		for _, frame := range readFrames[api.Event](t, stream.Body, n) {
			if frame.data.V != 1 || frame.name != string(frame.data.Type) {
				t.Errorf("frame %+v", frame)
			}
			if frame.id != "" && frame.id == strconv.FormatInt(frame.data.ID, 10) {
				frame.data.Data = json.RawMessage(frame.id)
			}
			frames = append(frames, frame.data.Data)
		}
		return frames
	}
	nothing := func() {}
	same(t, outline(1, nothing, api.HeaderLastEventID, "0"), `[{"lastEventId":0,"replayedCount":0}]`)
	turn(1)
	same(t, outline(1, func() { turn(1) }), `[4]`)
	same(t, outline(3, nothing, api.HeaderLastEventID, "4"), `[5, 6, {"lastEventId":6,"replayedCount":2}]`)
	same(t, outline(2, nothing, api.HeaderLastEventID, "9"), `[{"reason":"epoch_reset","lastDeliveredId":9,"earliestAvailableId":1}, 1]`)
	same(t, outline(2, nothing, api.HeaderLastEventID, "2", api.HeaderEventEpoch, "other"), `[{"reason":"epoch_reset","lastDeliveredId":2,"earliestAvailableId":1}, 1]`)
	turn(sessionlog.MaxEvents - 2)
	same(t, outline(2, nothing, api.HeaderLastEventID, "2"), `[{"reason":"ring_evicted","lastDeliveredId":2,"earliestAvailableId":7}, 7]`)
}

package agent_test

import (
	"bytes"
	"context"
	"log/slog"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/test/flowtest"
	"github.com/chanfleet/chanfleet/test/scripted"
	"github.com/chanfleet/chanfleet/workspace/agent"
)

func TestMain(m *testing.M) {
	scripted.Main()
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/chanfleet/chanfleet/internal/child.spawnForever"))
}

const (
	canary   = "111:canary-secret"
	patience = time.Minute
)

// rig is a runtime with one channel, "bot", on the scripted agent.
type rig struct {
	t       *testing.T
	agent   *scripted.Agent
	runtime *agent.Runtime
	bridge  agentpb.AgentsClient
	channel config.Channel
	log     *lockedBuffer
	turns   atomic.Int64
}

type options struct {
	flags   []string
	channel func(*config.Channel)
	config  func(*agent.Config)
	timings agent.Timings
}

func newRig(t *testing.T, o options) *rig {
	t.Parallel()
	r := &rig{t: t, agent: scripted.New(t, o.flags...), log: &lockedBuffer{}}
	r.channel = config.Channel{Name: "bot", Cwd: folder(t), Agent: r.agent.Config(), ApprovalMode: config.ApprovalDefault}
	if o.channel != nil {
		o.channel(&r.channel)
	}
	if o.timings.CancelGrace == 0 {
		o.timings.CancelGrace = patience
	}
	c := agent.Config{
		Home: home.Home{Dir: folder(t)}, Secrets: &redact.Set{}, Timings: o.timings,
		Log: slog.New(slog.NewTextHandler(r.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Environment: func(_ string, agent config.Agent) (env []string) {
			for name, value := range agent.Env {
				env = append(env, name+"="+value)
			}
			return env
		},
	}
	c.Secrets.Add(canary)
	if o.config != nil {
		o.config(&c)
	}
	r.runtime = agent.New(c)
	t.Cleanup(func() { must(t, r.runtime.Close()) })
	r.reload()
	return r
}

// reload gives the rig a new bridge, as a new worker gets.
func (r *rig) reload() {
	r.bridge = flowtest.Agents(r.t, r.runtime.Bridge([]config.Channel{r.channel}))
}

func (r *rig) open() *agentpb.Session {
	r.t.Helper()
	opened, err := r.bridge.Open(r.t.Context(), &agentpb.Session{Channel: "bot"})
	must(r.t, err)
	if opened.GetFailure() != nil {
		r.t.Fatal(opened.GetFailure())
	}
	return &agentpb.Session{Channel: "bot", Id: opened.GetId()}
}

func (r *rig) turn(s *agentpb.Session, prompt string) *agentpb.Turn {
	return &agentpb.Turn{Id: "t" + strconv.FormatInt(r.turns.Add(1), 10), Session: s, Prompt: prompt}
}

func (r *rig) start(s *agentpb.Session, prompt string) *reader { return r.attach(r.turn(s, prompt)) }

func (r *rig) run(s *agentpb.Session, prompt string) *reader {
	r.t.Helper()
	return r.start(s, prompt).finish()
}

// answer runs a turn that must complete with that text.
func (r *rig) answer(s *agentpb.Session, prompt, want string) {
	r.t.Helper()
	r.start(s, prompt).completes(want)
}

func (r *rig) cancel(turn *agentpb.Turn, reason agentpb.CancelReason) {
	r.t.Helper()
	called(r.t)(r.bridge.Cancel(r.t.Context(), &agentpb.CancelRequest{Channel: "bot", Turn: turn.GetId(), Reason: reason}))
}

func (r *rig) decide(turn *agentpb.Turn, request string, choice string) bool {
	r.t.Helper()
	answered, err := r.bridge.Answer(r.t.Context(), &agentpb.AnswerRequest{Channel: "bot", Turn: turn.GetId(), Interaction: request, Outcome: &agentpb.Outcome{By: agentpb.SettledBy_SETTLED_BY_ANSWER, Choice: choice}})
	must(r.t, err)
	return answered.GetAccepted()
}

// reader is a worker's stream of a turn. It reads only when the test does.
type reader struct {
	t      *testing.T
	turn   *agentpb.Turn
	steps  chan *agentpb.Progress
	detach context.CancelFunc

	messages int
	text     strings.Builder
	events   []*agentpb.Event // all but text
	seen     int              // by asked
	result   *agentpb.Result
}

func (r *rig) attach(turn *agentpb.Turn) *reader {
	ctx, detach := context.WithCancel(r.t.Context())
	in := &reader{t: r.t, turn: turn, steps: make(chan *agentpb.Progress), detach: detach}
	b := r.bridge
	go func() {
		defer close(in.steps)
		_ = bridge.Follow(ctx, b.Run, turn, func(step *agentpb.Progress) error {
			select {
			case in.steps <- step:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	}()
	return in
}

func (in *reader) read() {
	in.t.Helper()
	step := receive(in.t, in.steps)
	if step == nil {
		in.t.Fatalf("the stream ended early, with %v", in.result)
	}
	in.messages++
	in.result = step.GetResult()
	for _, event := range step.GetEvents() {
		if in.text.WriteString(event.GetText().GetText()); event.GetText() == nil {
			in.events = append(in.events, event)
		}
	}
}

func (in *reader) asked() *agentpb.Interaction {
	in.t.Helper()
	for {
		for in.seen < len(in.events) {
			in.seen++
			if asked := in.events[in.seen-1].GetInteraction(); asked != nil && asked.GetOutcome() == nil {
				return asked
			}
		}
		in.read()
	}
}

func (in *reader) finish() *reader {
	in.t.Helper()
	for in.result == nil {
		in.read()
	}
	return in
}

func (in *reader) completes(want string) *reader {
	in.t.Helper()
	if in.finish(); in.result.GetFailure() != nil || in.result.GetCancelled() != 0 || in.text.String() != want {
		in.t.Fatalf("got %.200q and %v, want %.200q", in.text.String(), in.result, want)
	}
	return in
}

func (in *reader) cancelled(reason agentpb.CancelReason, prompted bool) *reader {
	in.t.Helper()
	if in.finish(); in.result.GetFailure() != nil || in.result.GetCancelled() != reason || in.result.GetPrompted() != prompted {
		in.t.Fatalf("got %v, want %v and prompted %v", in.result, reason, prompted)
	}
	return in
}

func (in *reader) fails(kind agentpb.FailureKind, part string) *reader {
	in.t.Helper()
	if f := in.finish().result.GetFailure(); f == nil || f.GetKind() != kind || !strings.Contains(f.GetMessage(), part) {
		in.t.Fatalf("got %v, want %v with %q", in.result, kind, part)
	}
	return in
}

func (in *reader) settled() *agentpb.Outcome {
	in.t.Helper()
	for _, event := range in.finish().events {
		if settled := event.GetInteraction().GetOutcome(); settled != nil {
			return settled
		}
	}
	in.t.Fatal("no request was settled")
	return nil
}

type lockedBuffer struct {
	mu sync.Mutex
	b  bytes.Buffer
}

func (l *lockedBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.b.Write(p)
}

func (l *lockedBuffer) has(part string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Contains(l.b.String(), part)
}

func folder(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func receive[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

func alive(pid int) bool { return syscall.Kill(pid, 0) == nil }

// called takes the results of a call that has none but its error.
func called(t *testing.T) func(*emptypb.Empty, error) {
	return func(_ *emptypb.Empty, err error) {
		t.Helper()
		must(t, err)
	}
}

// reportBusy is a Config.Work that tells when the first turn begins and the last one ends.
func reportBusy(busy chan<- bool) func() func() {
	var turns atomic.Int32
	return func() func() {
		if turns.Add(1) == 1 {
			busy <- true
		}
		return func() {
			if turns.Add(-1) == 0 {
				busy <- false
			}
		}
	}
}

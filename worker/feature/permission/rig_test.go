package permission

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/test/flowtest"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/chatalias"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/filestore"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/store"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/interaction"
	"github.com/chanfleet/chanfleet/workspace/agent/sessionlog"
)

const (
	timeout  = 10 * time.Minute
	operator = "op"
)

// rig is a prompter on fake time, between a platform and the daemon's own interactions.
type rig struct {
	*Prompter
	t        *testing.T
	platform *platform
	daemon   *daemon
}

func able() chat.Capabilities {
	return chat.Capabilities{Format: chat.Format{Markup: chat.PlainText, Limit: 2000}, Buttons: true, Revises: true, Proactive: true}
}

func scenario(t *testing.T, can chat.Capabilities, access config.Access, play func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		s, connected := flowtest.Env(t), make(chan struct{})
		close(connected)
		r := &rig{t: t, platform: &platform{can: can}, daemon: &daemon{ids: interaction.NewIDs(), turns: map[string]*agentTurn{}}}
		out := outbox.New(s, r.platform, chatalias.New(s.Channel), filestore.New(t.TempDir(), math.MaxInt64, 1<<20), connected)
		hooks := &turn.Hooks{}
		r.daemon.log = sessionlog.New(s.Secrets, 0)
		r.Prompter = New(Config{
			Env: s, Turns: turn.New(s, flowtest.Agents(t, r.daemon), "boot", out, hooks), Outbox: out, Access: access,
			Operator: func(id chat.UserID) bool { return id == operator },
		})
		*hooks = turn.Hooks{
			Admit:  func(*turn.Request) (turn.Admission, error) { return turn.Admission{}, nil },
			Brief:  func(*turn.Turn, string) turn.Brief { return turn.Brief{} },
			Events: []func(*turn.Turn, *agentpb.Event){r.Watch},
			Answer: []func(*turn.Turn, *outbox.Message){r.ExplainSilence},
			Store:  []func(*store.Tx, *turn.Turn) error{r.EndTurn},
		}
		play(t, r)
	})
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// settle lets all happen that takes no longer than a second.
func (r *rig) settle() {
	time.Sleep(time.Second)
	synctest.Wait()
}

func direct(who, text string) chat.Envelope {
	id := chat.UserID(who)
	return chat.Envelope{ID: chat.MessageID(turn.NewID()), Sender: chat.Sender{ID: id, Name: who}, Reply: chat.Target{Chat: chat.ID(id), User: id}, Text: text, Sent: time.Now()}
}

func route(_ *store.Tx, m *chat.Envelope) (conversation.Conversation, error) {
	return conversation.ByScope(config.ScopeUser, m), nil
}

// start begins a turn, which lasts until the test ends it.
func (r *rig) start(request turn.Request) *agentTurn {
	r.t.Helper()
	r.must(r.Env.DB.Write(func(tx *store.Tx) error { return r.Turns.Submit(tx, request) }))
	r.settle()
	return r.daemon.latest()
}

func (r *rig) turnOf(who string) *agentTurn {
	r.t.Helper()
	r.say(who, "work")
	return r.daemon.latest()
}

func (r *rig) say(who, text string) string { r.t.Helper(); return r.receive(direct(who, text)) }

// receive does what the flow's intake does, and returns a command's reply.
func (r *rig) receive(m chat.Envelope) string {
	r.t.Helper()
	r.must(r.Interpret(&m, route))
	in, _ := route(nil, &m)
	spec, args, isCommand := command.Table(r.Commands()).Find(m.Text)
	if !isCommand {
		request := turn.Request{Conversation: in, Message: m, Mode: config.Followup, Operator: m.Sender.ID == operator}
		r.must(r.Env.DB.Write(func(tx *store.Tx) error { return r.Refuse(tx, &request) }))
		r.start(request)
		return ""
	}
	reply, err := spec.Call(r.t.Context(), command.Call{Message: m, Args: args, Conversation: in, Operator: m.Sender.ID == operator})
	r.must(err)
	r.settle()
	return reply.Text
}

// ask sends a request, and returns a function that gives the agent's result so far.
func (r *rig) ask(t *agentTurn, method, params string) func() string {
	results := make(chan string, 1)
	t.pending.Add(acp.Request{Method: method, Params: params, Reply: func(result json.RawMessage, _ error) { results <- string(result) }},
		interaction.Context{Policy: interaction.Policy{Dir: "/nowhere"}, Tool: func(tool acp.Tool) acp.Tool { return tool }})
	r.settle()
	var result string
	return func() string {
		select {
		case result = <-results:
		default:
		}
		return result
	}
}

func (r *rig) permit(t *agentTurn, call string) func() string {
	return r.ask(t, acp.MethodPermission, `{"toolCall":`+call+`,"options":[{"optionId":"ran","kind":"allow_once"},{"optionId":"refused","kind":"reject_once"}]}`)
}

func (r *rig) run(t *agentTurn, line string) func() string {
	return r.permit(t, fmt.Sprintf(`{"kind":"execute","rawInput":{"command":%q}}`, line))
}

func (r *rig) end(t *agentTurn) {
	t.pending.Close()
	t.span.Add(sessionlog.Entry{Kind: sessionlog.Ended, Result: &agentpb.Result{Prompted: true}})
	r.settle()
}

// has checks that text has the parts. With none, it has to be empty.
func (r *rig) has(text string, parts ...string) {
	r.t.Helper()
	if len(parts) == 0 && text != "" || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) }) {
		r.t.Errorf("want %q in:\n%.3000s", parts, text)
	}
}

// shown returns a chat's messages, after checking how many there are.
func (r *rig) shown(in chat.ID, count int) (parts []chat.Part) {
	r.t.Helper()
	r.platform.mu.Lock()
	defer r.platform.mu.Unlock()
	for _, m := range r.platform.messages {
		if m.in == in {
			parts = append(parts, m.Part)
		}
	}
	if count >= 0 && len(parts) != count {
		r.t.Fatalf("%s has %d messages, want %d: %+v", in, len(parts), count, parts)
	}
	return parts
}

type message struct {
	chat.Part
	in chat.ID
}

type platform struct {
	chat.Adapter
	chat.Editor
	can chat.Capabilities

	mu       sync.Mutex
	messages []message
	// sendErr and editErr are what the calls fail with.
	sendErr, editErr error
	// closed is a chat that refuses every message.
	closed chat.ID
}

func (p *platform) Capabilities() chat.Capabilities { return p.can }

func (p *platform) fail(send, edit error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sendErr, p.editErr = send, edit
}

func (p *platform) Send(_ context.Context, to chat.Target, part chat.Part) (chat.MessageID, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sendErr != nil {
		return "", p.sendErr
	} else if to.Chat == p.closed {
		return "", &chat.Error{Fault: chat.Refused, Err: errors.New("the user has not started the bot")}
	}
	p.messages = append(p.messages, message{part, to.Chat})
	return chat.MessageID(strconv.Itoa(len(p.messages) - 1)), nil
}

func (p *platform) Edit(_ context.Context, _ chat.Target, id chat.MessageID, part chat.Part) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	i, err := strconv.Atoi(string(id))
	if p.editErr != nil {
		return p.editErr
	}
	p.messages[i].Part = part
	return err
}

type agentTurn struct {
	prompt  string
	span    *sessionlog.Span
	pending *interaction.Pending
}

type daemon struct {
	agentpb.UnimplementedAgentsServer
	ids *interaction.IDs
	log *sessionlog.Log

	mu    sync.Mutex
	turns map[string]*agentTurn
	last  *agentTurn
}

func (d *daemon) latest() *agentTurn {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.last
}

func (d *daemon) pending(turn string) *interaction.Pending {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.turns[turn].pending
}

func (*daemon) Open(context.Context, *agentpb.Session) (*agentpb.Opened, error) {
	return &agentpb.Opened{Id: turn.NewID()}, nil
}

func (*daemon) Release(context.Context, *agentpb.Turns) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}

func (d *daemon) Run(in *agentpb.Turn, stream grpc.ServerStreamingServer[agentpb.Progress]) error {
	span := d.log.Begin(in.GetId())
	d.mu.Lock()
	d.last = &agentTurn{in.GetPrompt(), span, interaction.NewPending(in.GetId(), d.ids, timeout, span)}
	d.turns[in.GetId()] = d.last
	d.mu.Unlock()
	return span.Read(stream.Context(), stream.Send)
}

func (d *daemon) Answer(_ context.Context, in *agentpb.AnswerRequest) (*agentpb.Answered, error) {
	return &agentpb.Answered{Accepted: d.pending(in.GetTurn()).Answer(in.GetInteraction(), in.GetOutcome()) == nil}, nil
}

package plugin_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	api "github.com/chanfleet/chanfleet/test/fake/telegram"
	"github.com/chanfleet/chanfleet/worker/adapter/adaptertest"
	"github.com/chanfleet/chanfleet/worker/adapter/plugin"
	"github.com/chanfleet/chanfleet/worker/adapter/telegram"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// TestMain makes this binary a plugin too: Telegram's adapter, which has every
// optional interface, or a probe around it.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || !strings.HasPrefix(os.Args[1], "as-") {
		os.Exit(m.Run())
	}
	silence, _ := time.ParseDuration(os.Args[2])
	plugin.Serve(func(config chat.Config) (chat.Adapter, error) {
		adapter, err := telegram.NewTimed(config, wire.Timing{Poll: time.Second, Silence: silence})
		switch os.Args[1] {
		case "as-probe":
			return &probe{adapter, config}, err
		case "as-misconfigured":
			return nil, &chat.Error{Fault: chat.Refused, Err: errors.New(`"room" is missing`)}
		}
		return adapter, err
	})
	syscall.Exit(0) // Under the race detector, os.Exit waits a second.
}

func as(role string) func(chat.Config, wire.Timing) (chat.Adapter, error) {
	return func(config chat.Config, timing wire.Timing) (chat.Adapter, error) {
		return plugin.Factory([]string{os.Args[0], "as-" + role, timing.Silence.String()})(config)
	}
}

// probe takes a part's text as an order, and answers in the message's ID.
type probe struct {
	chat.Adapter
	config chat.Config
}

func (p *probe) Send(ctx context.Context, to chat.Target, part chat.Part) (chat.MessageID, error) {
	switch order, word, _ := strings.Cut(part.Text, " "); order {
	case "crash":
		panic("out of cheese")
	case "pid":
		return chat.MessageID(strconv.Itoa(os.Getpid())), nil
	case "environment":
		started, _ := os.ReadFile("/proc/self/environ")
		return chat.MessageID(fmt.Sprintf("%q at the start, %q now", started, os.Environ())), nil
	case "put":
		return "", p.config.State.Put(ctx, "k", []byte(word))
	case "delete":
		return "", p.config.State.Put(ctx, "k", nil)
	case "get":
		value, err := p.config.State.Get(ctx, "k")
		return chat.MessageID(fmt.Sprintf("%q %v", value, value != nil)), err
	case "hide":
		p.config.Hide(word)
		return "", nil
	case "move":
		return "", fmt.Errorf("bad \xff byte: %w", &chat.Error{Fault: chat.Moved, Code: "301", MovedTo: "9", Wait: time.Minute, Err: errors.New("moved")})
	}
	return p.Adapter.Send(ctx, to, part)
}

func (p *probe) OnTaskLifecycle(event chat.Event) error {
	switch event.Chunk {
	case "panic":
		panic("in the hook")
	case "hang":
		select {}
	}
	_, err := p.Adapter.Send(context.Background(), chat.Target{Chat: event.Chat}, chat.Part{Text: string(event.Type) + event.Chunk})
	return err
}

func TestContract(t *testing.T) {
	adaptertest.Run(t, adaptertest.Subject{New: as("telegram"), Start: func() fake.Platform { return api.Start(api.Options{}) }})
}

func newProbe(t *testing.T) *adaptertest.Rig {
	return adaptertest.NewRig(t, as("probe"), api.Start(api.Options{}))
}

func order(r *adaptertest.Rig, text string) string {
	r.Helper()
	answer, err := r.Send(chat.Target{}, chat.Part{Text: text})
	r.Must(err)
	return string(answer)
}

func TestCrashEndsOneChannelUntilItsNextReceive(t *testing.T) {
	t.Parallel()
	r, other := newProbe(t), newProbe(t)
	to, in := r.Open()
	other.Start()
	neighbour := order(other, "pid")
	order(r, "put kept")

	_, err := r.Send(to, chat.Part{Text: "crash"})
	r.WantFault(err, chat.Unconfirmed)
	if err := r.Failure(); !strings.Contains(err.Error(), "panic: out of cheese") || chat.Classify(err).Fault != chat.Passing {
		t.Errorf("Receive ended with %v", err)
	}
	if got := r.Hear(r.Platform.Address(1, "back?")); got.Text != "back?" {
		t.Errorf("got %q", got.Text)
	}
	r.Deliver(to, in, chat.Part{Text: "yes"})
	if got := order(r, "get"); got != `"kept" true` {
		t.Errorf("the state is %s", got)
	}
	if order(other, "pid") != neighbour {
		t.Error("the other channel's plugin was restarted")
	}
}

func TestCloseEndsEvenAFrozenPlugin(t *testing.T) {
	t.Parallel()
	r := newProbe(t)
	r.Start()
	pid, err := strconv.Atoi(order(r, "pid"))
	r.Must(err)
	r.Must(syscall.Kill(pid, syscall.SIGSTOP))
	r.Stop()
	if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("the process is still there: %v", err)
	}
	_, err = r.Send(chat.Target{}, chat.Part{Text: "pid"})
	r.WantFault(err, chat.Passing)
}

func TestStateSecretsAndErrorsCross(t *testing.T) {
	t.Parallel()
	hidden := make(chan string, 1)
	r := adaptertest.NewRig(t, func(config chat.Config, timing wire.Timing) (chat.Adapter, error) {
		config.Hide = func(secret string) { hidden <- secret }
		return as("probe")(config, timing)
	}, api.Start(api.Options{}))
	r.Start()
	for _, step := range [][2]string{{"put a", `"a" true`}, {"put ", `"" true`}, {"delete", `"" false`}} {
		if order(r, step[0]); order(r, "get") != step[1] {
			t.Errorf("after %q the state is %s", step[0], order(r, "get"))
		}
	}
	if order(r, "hide s3cret"); len(hidden) == 0 || <-hidden != "s3cret" {
		t.Error("Hide returned before the worker knew the secret")
	}
	_, err := r.Send(chat.Target{}, chat.Part{Text: "move"})
	if got := r.WantFault(err, chat.Moved); got.Code != "301" || got.MovedTo != "9" || got.Wait != time.Minute || !strings.HasSuffix(got.Error(), "byte: moved") {
		t.Errorf("got %+v", got)
	}
}

func TestEnvironmentHoldsNoSecret(t *testing.T) {
	t.Setenv("OTHER_BOT", "s3cret")
	t.Setenv("PLUGIN_MULTIPLEX_GRPC", "true")
	t.Setenv("HTTPS_PROXY", "http://me:pa55@127.0.0.1:1")
	r := newProbe(t)
	r.Start()
	started, now, _ := strings.Cut(order(r, "environment"), " at the start, ")
	if strings.Contains(started+now, "s3cret") || strings.Contains(now, "MULTIPLEX") || strings.Contains(started, "pa55") {
		t.Error("the plugin inherited a secret or our own go-plugin settings")
	}
	if !strings.Contains(now, "HTTPS_PROXY=") || !strings.Contains(now, `"PATH=`) {
		t.Error("the plugin lacks PATH or the proxy")
	}
}

func TestLifecycleEventsKeepTheirOrderAndNeverBlock(t *testing.T) {
	t.Parallel()
	r := newProbe(t)
	to, in := r.Open()
	hook := r.Adapter.(chat.Observer)
	for _, event := range []chat.Event{{Type: chat.Started}, {Chunk: "panic"}, {Type: chat.TextChunk, Chunk: "!"}, {Type: chat.Completed}, {Chunk: "hang"}} {
		event.Chat = to.Chat
		r.Must(hook.OnTaskLifecycle(event))
	}
	_, err := r.Platform.Await(r.Ctx, in, fake.Containing("completed"))
	r.Must(err)
	if shown := r.Platform.Messages(in); len(shown) != 3 || shown[0].Text != "started" || shown[1].Text != "text_chunk!" || !strings.Contains(r.Logged(), "in the hook") {
		t.Errorf("the hook saw %+v", shown)
	}
	for hook.OnTaskLifecycle(chat.Event{Type: chat.TextChunk, Chunk: "hang"}) == nil {
		r.Must(r.Ctx.Err())
	}
	r.Must(hook.OnTaskLifecycle(chat.Event{Type: chat.Completed}))
}

func TestFailuresToStartAreExplained(t *testing.T) {
	t.Parallel()
	for want, command := range map[string][]string{
		`check its "command"`:    {"/no/such/plugin"},
		"must call plugin.Serve": {"/bin/sh", "-c", "echo hello; sleep 60"},
		"status 3: no licence":   {"/bin/sh", "-c", "echo no licence >&2; exit 3"},
		`"room" is missing`:      {os.Args[0], "as-misconfigured", "0s"},
	} {
		_, err := plugin.Factory(command)(chat.Config{Options: []byte("{}"), Log: slog.New(slog.DiscardHandler)})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gives %v, want %q", command, err, want)
		}
	}
}

package wire_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// gateway is a platform that writes the text of each event to a socket.
func gateway(t *testing.T) *fake.Core {
	core := fake.NewCore(fake.Spec{})
	core.Start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		core.Serve(w, fake.Receive, "", func(fake.Fault) { w.WriteHeader(http.StatusUnauthorized) }, func(w http.ResponseWriter) {
			link := core.Link(r)
			defer link.Close()
			conn, err := websocket.Accept(w, r, nil)
			if err != nil {
				return
			}
			defer func() { _ = conn.CloseNow() }()
			for ctx := conn.CloseRead(r.Context()); ctx.Err() == nil; {
				for _, e := range link.Next(ctx, 0, 1) {
					_ = conn.Write(ctx, websocket.MessageText, []byte(e.Text))
					core.Ack(e.Seq)
				}
			}
		})
	}))
	t.Cleanup(core.Close)
	return core
}

func run(t *testing.T, core *fake.Core, proxy string, silence time.Duration, handle func(frame []byte) error) error {
	socket, _, err := wire.Dial(t.Context(), newClient(t, proxy), "ws"+strings.TrimPrefix(core.URL(), "http")+"/canary")
	if err != nil {
		return err
	}
	return socket.Run(t.Context(), wire.Loop{
		Timing:    wire.Timing{KeepAlive: 10 * time.Millisecond, Silence: silence},
		KeepAlive: socket.Ping,
		Handle:    func(_ context.Context, frame []byte) error { return handle(frame) },
	})
}

func TestSocketCarriesLargeFramesThroughAProxy(t *testing.T) {
	core, proxy := gateway(t), fake.StartProxy()
	defer proxy.Close()
	core.Say(fake.Inbound{Text: strings.Repeat("x", 1<<20)})
	size := 0
	err := run(t, core, proxy.URL(), time.Minute, func(frame []byte) error { size = len(frame); return wire.ErrHandOver })
	if err != nil || size != 1<<20 || len(proxy.Bypassed(core)) > 0 {
		t.Errorf("%d bytes, error %v, unproxied %v", size, err, proxy.Bypassed(core))
	}
}

func TestSilentSocketEnds(t *testing.T) {
	core := gateway(t)
	core.Say(fake.Inbound{Text: "last words"})
	if err := run(t, core, "", 200*time.Millisecond, func([]byte) error { core.StallLinks(); return nil }); !errors.Is(err, wire.ErrSilent) {
		t.Errorf("ended with %v", err)
	}
}

func TestRefusedHandshakeIsTriedAgain(t *testing.T) {
	core := gateway(t)
	core.Inject(fake.Fault{Kind: fake.Revoked})
	if err := run(t, core, "", time.Minute, nil); !wire.Is(err, chat.Passing) || !wire.HasCode(err, "401") || strings.Contains(err.Error(), "canary") {
		t.Errorf("ended with %v", err)
	}
}

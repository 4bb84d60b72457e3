package feishu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
)

// Feishu asks for a ping every two minutes, which would leave a dead link
// unnoticed for four.
const maxPingSeconds = 30

// The answers to an event. That to a button press must have a body: here "{}".
const (
	taken      = `{"code":200}`
	pressTaken = `{"code":200,"data":"e30="}`
	notTaken   = `{"code":500}`
)

type endpoint struct {
	URL    string `json:"URL"`
	Config struct {
		PingSeconds uint `json:"PingInterval"`
	} `json:"ClientConfig"`
}

// connection is the life of one WebSocket.
type connection struct {
	socket *wire.Socket
	events *intake
	parts  joiner
}

func receiveBySocket(ctx context.Context, events *intake, timing wire.Timing) error {
	api := events.api
	var offer result[endpoint]
	if err := api.logIn(ctx, "/callback/ws/endpoint", map[string]string{"AppID": api.appID, "AppSecret": api.appSecret}, &offer); err != nil {
		return fmt.Errorf("ask for a WebSocket: %w", err)
	}
	address, err := url.Parse(offer.Data.URL)
	if err != nil || address.Host == "" {
		return errors.New("ask for a WebSocket: the answer has no address")
	}
	socket, refusal, err := wire.Dial(ctx, api.http, offer.Data.URL)
	if err != nil {
		return explainHandshake(refusal, err)
	}
	defer socket.Close()

	service, _ := strconv.ParseUint(address.Query().Get("service_id"), 10, 31) // without one, it is 0
	ping := func(ctx context.Context) error { return socket.WriteBinary(ctx, pingFrame(service)) }
	if err := ping(ctx); err != nil {
		return fmt.Errorf("ping: %w", err)
	}
	events.inbox.Alive()
	every := time.Duration(min(cmp.Or(offer.Data.Config.PingSeconds, maxPingSeconds), maxPingSeconds)) * time.Second
	return socket.Run(ctx, wire.Loop{
		Timing:    timing.Or(wire.Timing{KeepAlive: every, Silence: 2*every + 5*time.Second}),
		KeepAlive: ping,
		Handle:    (&connection{socket: socket, events: events}).handle,
	})
}

func explainHandshake(refusal *wire.Response, err error) error {
	switch {
	case refusal == nil || refusal.Header.Get("Handshake-Status") == "":
		return err
	case refusal.Header.Get("Handshake-Autherrcode") == "1000040350":
		return errors.New("the app has too many connections: stop the other programs that use it")
	}
	return fmt.Errorf("%w (%.20s %.200q)", err, refusal.Header.Get("Handshake-Status"), refusal.Header.Get("Handshake-Msg"))
}

func (c *connection) handle(ctx context.Context, encoded []byte) error {
	f, err := parseFrame(encoded)
	if err == nil && f.method == controlMethod {
		return nil
	}
	var payload []byte
	var whole bool
	if err == nil {
		payload, whole, err = c.parts.add(f)
	}
	if err != nil {
		c.events.log.Warn("skipping a frame that cannot be read", "error", err)
	}
	if !whole {
		return nil
	}
	answer := taken
	e, ok := c.events.parse(payload)
	if ok {
		err = c.events.take(ctx, e)
	}
	switch {
	case err != nil:
		answer = notTaken
	case e.Header.Type == pressEvent:
		answer = pressTaken
	}
	if errors.Is(err, errAskAgain) {
		err = nil
	}
	return cmp.Or(err, c.socket.WriteBinary(ctx, f.answer(answer)))
}

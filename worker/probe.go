package worker

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"sync"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/reconnect"
)

// Probe is a connected adapter with no flow and no store, which shows that a channel's
// credentials work.
type Probe struct {
	chat.Adapter
	Account chat.Account
	client  *http.Client
}

// NewProbe connects, and takes no message. On some platforms that evicts a running bot
// of the same account. The caller closes the result.
func NewProbe(ctx context.Context, build chat.Factory, ch *config.Channel, client *http.Client, secrets *redact.Set) (*Probe, error) {
	secrets.Add(ch.Secrets...)
	adapter, err := build(chat.Config{
		Name: ch.Name, Options: ch.Options, HTTP: client, Proxy: ch.Proxy,
		State: new(memoryState), Log: slog.New(slog.DiscardHandler), Hide: secrets.AddPassing,
	})
	if err != nil {
		return nil, &chat.Error{Fault: chat.Refused, Err: err}
	}
	p := &Probe{Adapter: adapter, client: client}
	if p.Account, err = reconnect.Within(ctx, p.Connect); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close ends the probe's connections.
func (p *Probe) Close() {
	if closer, ok := p.Adapter.(io.Closer); ok {
		_ = closer.Close() // Nothing depends on a clean goodbye.
	}
	p.client.CloseIdleConnections()
}

// memoryState is a chat.State that ends with its probe.
type memoryState struct{ values sync.Map }

func (s *memoryState) Get(_ context.Context, key string) ([]byte, error) {
	value, _ := s.values.Load(key)
	data, _ := value.([]byte)
	return data, nil
}

func (s *memoryState) Put(_ context.Context, key string, value []byte) error {
	s.values.Store(key, value)
	return nil
}

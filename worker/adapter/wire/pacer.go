package wire

import (
	"errors"
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// errNoAllowance is Passing and not Limited, which would pause the chat's answers too.
var errNoAllowance = errors.New("previews have used up their share of the chat's allowance")

// Pacer keeps all previews in a chat within one share of the platform's rate limit, so
// that the rest is always there for answers.
type Pacer struct {
	// Every is the time between calls once Burst of them are spent.
	Every time.Duration
	Burst int

	mu    sync.Mutex
	chats map[chat.ID]*rate.Limiter
}

// Show admits a new preview.
func (p *Pacer) Show(in chat.ID) error { return p.take(in, 0) }

// Update admits an edit. It leaves a call for a new preview, which has its turn's Stop button.
func (p *Pacer) Update(in chat.ID) error { return p.take(in, 1) }

func (p *Pacer) take(in chat.ID, reserve float64) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	limiter := p.chats[in]
	if limiter == nil {
		if p.chats == nil {
			p.chats = map[chat.ID]*rate.Limiter{}
		}
		maps.DeleteFunc(p.chats, func(_ chat.ID, idle *rate.Limiter) bool { return idle.Tokens() >= float64(p.Burst) })
		limiter = rate.NewLimiter(rate.Every(p.Every), p.Burst)
		p.chats[in] = limiter
	}
	if limiter.Tokens() < 1+reserve || !limiter.Allow() {
		return errNoAllowance
	}
	return nil
}

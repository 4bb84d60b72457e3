package wire

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// FetchToken trades the bot's credential for an access token.
type FetchToken func(ctx context.Context) (value string, lifetime time.Duration, err error)

// Token caches an access token. However many callers need a new one, one fetches it.
type Token struct {
	fetch FetchToken
	hide  func(string)

	lock  chan struct{} // guards the rest; waiting for it can be cancelled
	value string
	renew time.Time
}

// NewToken returns an empty cache that passes each token to hide before use.
func NewToken(fetch FetchToken, hide func(secret string)) *Token {
	return &Token{fetch: fetch, hide: hide, lock: make(chan struct{}, 1)}
}

// Get returns a token that has not expired.
func (t *Token) Get(ctx context.Context) (string, error) { return t.other(ctx, "") }

// Do runs call with a token and, if that is Unauthorized, once more with a new one.
func (t *Token) Do(ctx context.Context, call func(token string) error) error {
	token, err := t.Get(ctx)
	if err != nil {
		return err
	}
	if err = call(token); !Is(err, chat.Unauthorized) {
		return err
	}
	if token, err = t.other(ctx, token); err != nil {
		return err
	}
	return call(token)
}

// other returns the cached token, or a new one if that is old or the rejected one.
func (t *Token) other(ctx context.Context, rejected string) (string, error) {
	select {
	case t.lock <- struct{}{}:
		defer func() { <-t.lock }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if t.value != rejected && time.Now().Before(t.renew) {
		return t.value, nil
	}
	t.renew = time.Time{}
	value, lifetime, err := t.fetch(ctx)
	if err == nil && value == "" {
		err = errors.New(`the answer has no token: check "baseUrl"`)
	}
	if err != nil {
		return "", fmt.Errorf("get an access token: %w", AsRetryable(err))
	}
	t.hide(value)
	// Round drops the monotonic clock, which stands still while a laptop sleeps.
	t.value, t.renew = value, time.Now().Round(0).Add(lifetime-min(lifetime/10, time.Minute))
	return value, nil
}

package wire

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/chanfleet/chanfleet/internal/routines"
)

// Idler spaces out long polls that the server answers at once with nothing new.
// Reset it after a poll that brought something.
type Idler struct{ backoff.ExponentialBackOff }

// NewIdler is for polls that should be held for that long.
func NewIdler(hold time.Duration) *Idler {
	return &Idler{backoff.ExponentialBackOff{InitialInterval: hold / 256, Multiplier: 2, MaxInterval: min(hold/8, 2*time.Second)}}
}

// Rest follows an empty poll. One that was held has used up its pause already.
func (i *Idler) Rest(ctx context.Context, pollBegan time.Time) error {
	routines.Sleep(ctx, i.NextBackOff()-time.Since(pollBegan))
	return context.Cause(ctx)
}

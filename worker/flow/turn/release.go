package turn

import (
	"context"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/flow/env"
)

// releaseDelay is short, since the daemon holds each turn's whole text meanwhile.
const releaseDelay = 20 * time.Millisecond

// releaser tells the daemon, in batches, which results are stored. What a
// stopping worker leaves unreleased, the next one's Keep releases.
type releaser struct {
	env    env.Env
	agents agentpb.AgentsClient

	mu  sync.Mutex
	ids []string
}

func (r *releaser) add(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ids = append(r.ids, id); len(r.ids) == 1 {
		r.env.Routines.After(releaseDelay, r.flush)
	}
}

func (r *releaser) flush(ctx context.Context) {
	r.mu.Lock()
	ids := r.ids
	r.ids = nil
	r.mu.Unlock()
	if _, err := r.agents.Release(ctx, &agentpb.Turns{Channel: r.env.Channel, Ids: ids}); err != nil && ctx.Err() == nil {
		r.env.Log.Warn("finished turns were not released", "error", err)
	}
}

package agent

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/workspace/agent/pool"
)

const (
	// recently is how long after a turn another is thought likely.
	recently = 24 * time.Hour
	// markEvery keeps the marking of use away from all but a few turns.
	markEvery = time.Minute
)

// Warm starts agents ahead of need, and does not wait: those of the channels whose
// workspace had a turn recently, the latest first, or else that of the first channel. An
// agent costs hundreds of megabytes, so the others start with their first message. What
// goes wrong is logged, and shows in Problems.
func (r *Runtime) Warm(channels []config.Channel) {
	agents := r.engine.pool
	agents.Refresh()
	var all, likely []pool.Target
	used := map[string]time.Time{}
	for _, channel := range channels {
		target := pool.NewTarget(channel.Cwd, channel.Agent)
		agents.Check(target)
		all, used[target.Root] = append(all, target), r.engine.use.last(target.Root)
		if time.Since(used[target.Root]) < recently && !slices.ContainsFunc(likely, target.Equal) {
			likely = append(likely, target)
		}
	}
	slices.SortStableFunc(likely, func(a, b pool.Target) int { return used[b.Root].Compare(used[a.Root]) })
	if likely == nil {
		likely = all[:min(len(all), 1)]
	}
	likely = likely[:min(len(likely), r.engine.config.IdleAgents)]
	agents.Warm(likely)
	go func() { // Closing the checkpoints ends it.
		for _, target := range likely {
			r.engine.checkpoints.Warm(target.Root)
		}
	}()
}

// lastUse remembers across restarts when each workspace had a turn, as a file's time.
type lastUse struct {
	home home.Home

	mu     sync.Mutex
	marked map[string]time.Time
}

func (u *lastUse) path(root string) string { return filepath.Join(u.home.State(root), "last-turn") }

func (u *lastUse) mark(root string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if time.Since(u.marked[root]) >= markEvery {
		u.marked[root] = time.Now()
		_ = os.WriteFile(u.path(root), nil, 0o600) // Without the mark, a first answer only comes later.
	}
}

func (u *lastUse) last(root string) time.Time {
	info, err := os.Stat(u.path(root))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

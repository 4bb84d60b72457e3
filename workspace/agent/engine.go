package agent

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/interaction"
	"github.com/chanfleet/chanfleet/workspace/agent/pool"
	"github.com/chanfleet/chanfleet/workspace/agent/tools"
	"github.com/chanfleet/chanfleet/workspace/git/checkpoint"
)

// engine is what all turns share, whether a chat or the HTTP API started them.
type engine struct {
	config      Config
	pool        *pool.Pool
	ids         *interaction.IDs
	tools       *tools.Server
	sessions    sessionIndex
	checkpoints *checkpoint.Store
	running     runningTurns
	busy        busyCount
}

func refused(message lang.Message) *acp.Problem { return acp.NewProblem(acp.Refused, message, "") }

// failureIn is an error as a chat in that language may see it; nil stays nil.
func failureIn(l lang.Language, err error) *agentpb.Failure {
	if err == nil {
		return nil
	}
	problem, ok := errors.AsType[*acp.Problem](err)
	if !ok {
		problem = refused(lang.M("The agent could not be reached. The daemon's log says why."))
	}
	f := &agentpb.Failure{Message: problem.Message}
	if translated := problem.In(l); translated != problem.Message {
		f.Translated = translated
	}
	switch problem.Kind {
	case acp.Died:
		f.Kind = agentpb.FailureKind_FAILURE_KIND_AGENT_DIED
	case acp.NotLoaded:
		f.Kind = agentpb.FailureKind_FAILURE_KIND_SESSION_NOT_LOADED
	case acp.Lost:
		f.Kind = agentpb.FailureKind_FAILURE_KIND_SESSION_LOST
	}
	return f
}

// runningTurns is the set of turns that have no result yet.
type runningTurns struct {
	mu    sync.Mutex
	turns map[*turn]struct{}
	none  chan struct{} // closed when the set becomes empty; nil while nobody waits
}

func (r *runningTurns) add(t *turn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.turns == nil {
		r.turns = map[*turn]struct{}{}
	}
	r.turns[t] = struct{}{}
}

func (r *runningTurns) remove(t *turn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.turns, t)
	if len(r.turns) == 0 && r.none != nil {
		close(r.none)
		r.none = nil
	}
}

func (r *runningTurns) list() []*turn {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Keys(r.turns), func(a, b *turn) int {
		return cmp.Or(a.info.Started.Compare(b.info.Started), strings.Compare(a.info.ID, b.info.ID))
	})
}

func (r *runningTurns) wait(ctx context.Context) error {
	r.mu.Lock()
	if len(r.turns) == 0 {
		r.mu.Unlock()
		return nil
	}
	if r.none == nil {
		r.none = make(chan struct{})
	}
	none := r.none
	r.mu.Unlock()
	select {
	case <-none:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// busyCount counts the turns at work in each workspace.
type busyCount struct {
	notify func(root string, busy bool)
	roots  sync.Map // of *rootCount; workspaces are few, and stay
}

type rootCount struct {
	sync.Mutex
	turns int
}

// enter counts a turn until leave is called. It returns only after notify has
// heard that the workspace is busy, whichever turn told it.
func (b *busyCount) enter(root string) (leave func()) {

	entry, _ := b.roots.LoadOrStore(root, &rootCount{})
	count := entry.(*rootCount)
	count.Lock()
	defer count.Unlock()
	if count.turns++; count.turns == 1 {
		b.notify(root, true)
	}
	return func() {
		count.Lock()
		defer count.Unlock()
		if count.turns--; count.turns == 0 {
			b.notify(root, false)
		}
	}
}

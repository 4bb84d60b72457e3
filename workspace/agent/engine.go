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
	"github.com/chanfleet/chanfleet/internal/routines"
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
	use         *lastUse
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
	ended routines.Signal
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
	r.ended.Notify()
}

func (r *runningTurns) list() []*turn {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Keys(r.turns), func(a, b *turn) int {
		return cmp.Or(a.info.Started.Compare(b.info.Started), strings.Compare(a.info.ID, b.info.ID))
	})
}

func (r *runningTurns) wait(ctx context.Context) error {
	return r.ended.Until(ctx, func() bool { return len(r.list()) == 0 })
}

// work marks a workspace as one in which an agent changes files, until done is called.
func (e *engine) work(root string) (done func()) {
	e.use.mark(root)
	return e.config.Work()
}

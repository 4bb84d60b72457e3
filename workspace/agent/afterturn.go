package agent

import (
	"crypto/rand"
	"strings"
	"sync"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/pool"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
)

// replyTo is the chat that gets what an agent says after a turn.
type replyTo struct {
	turns   *chatTurns
	channel channelKey
	session *agentpb.Session
	address []byte
}

// origin is what an unprompted turn inherits from the session's latest prompt.
type origin struct {
	engine *engine
	spec   turnSpec
	agent  *acp.Agent
	modes  acp.Menu
	// handle keeps the history that a later load replays from counting as news.
	handle pool.Handle
}

// afterTurn makes turns of what an agent says and asks while no prompt is out, and keeps
// a session with background work from being closed as idle.
type afterTurn struct {
	mu      sync.Mutex
	origin  origin
	current *unprompted
	// Agents do not say when their last timer has fired, so timers stays set.
	tasks, timers bool
}

// follow is called before a prompt goes out.
func (a *afterTurn) follow(t *turn, lease *pool.Lease) {
	next := origin{engine: t.engine, spec: t.turnSpec, agent: lease.Agent(), modes: lease.State().Modes, handle: lease.Handle()}
	next.spec.prompt = nil
	a.mu.Lock()
	defer a.mu.Unlock()
	if next.handle != a.origin.handle {
		a.tasks, a.timers = false, false
	}
	if t.info.Channel == "" { // A prompt over HTTP does not take the session from its chat.
		next.spec = a.origin.spec
	}
	if a.origin = next; a.current != nil {
		a.current.hear(finished) // What follows goes into the prompt's turn.
		a.current = nil
	}
}

func (a *afterTurn) noteBackground(mark acp.MarkKind) {
	if mark != acp.MarkTasks && mark != acp.MarkNoTasks && mark != acp.MarkTimer {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if mark == acp.MarkTimer {
		a.timers = true
	} else {
		a.tasks = mark == acp.MarkTasks
	}
	if a.origin.agent != nil {
		a.origin.handle.SetBackground(a.tasks || a.timers, a.reportLoss)
	}
}

// update reports whether a turn has taken the update.
func (a *afterTurn) update(u acp.Update) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.current != nil && a.current.update(u) {
		if u.Mark.Kind == acp.MarkDone {
			a.current = nil
		}
		return true
	}
	return beginsTurn(u) && a.beginLocked() && a.current.update(u)
}

// request does the same for a request.
func (a *afterTurn) request(call acp.Request) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.current != nil && a.current.request(call) {
		return true
	}
	return (call.Method == acp.MethodPermission || call.Method == acp.MethodElicit) && a.beginLocked() && a.current.request(call)
}

// beginsTurn is true of words and deeds, but not of news about earlier ones.
func beginsTurn(u acp.Update) bool {
	switch {
	case preset.FromSubagent(u):
		return false
	case u.Kind == acp.UpdateMessage:
		content := u.Content()
		return u.Cut || strings.TrimSpace(content.Text) != "" || content.URI != "" || len(content.Data) > 0
	}
	return u.Kind == acp.UpdateTool
}

func (a *afterTurn) beginLocked() bool {
	from := a.origin
	if len(from.spec.replyTo.address) == 0 {
		return false
	}
	unpin, ok := from.handle.Pin()
	if !ok {
		return false
	}
	begun := from.announce(func(id string) chatTurn {
		from.spec.info.ID, from.spec.info.Excerpt = id, ""
		u := newUnprompted(from)
		return chatTurn{turn: u.turn, unprompted: u}
	}).unprompted
	if begun == nil {
		unpin()
		return false
	}
	a.current = begun
	go begun.run(unpin)
	return true
}

// announce creates a turn that no worker has asked for, and tells the channel's worker of it.
func (o origin) announce(create func(id string) chatTurn) chatTurn {
	to, id := o.spec.replyTo, strings.ToLower(rand.Text()[:12]) // People type it after /cancel.
	kept, err := to.turns.announce(to.channel, &agentpb.Turn{Id: id, Session: to.session, Address: to.address, Unprompted: true}, create)
	if err != nil {
		o.engine.config.Log.Error("what an agent said after its turn is lost", "channel", to.channel.name, "error", err)
	}
	return kept
}

// reportLoss tells the chat not to wait for background work that has ended with its process or session.
func (a *afterTurn) reportLoss() {
	a.mu.Lock()
	from := a.origin
	a.mu.Unlock()
	if len(from.spec.replyTo.address) == 0 {
		return
	}
	loss := lang.M("The agent has ended, was replaced, or has handed this session to a terminal. Any background work or timer that it still had is gone.")
	from.announce(func(string) chatTurn {
		return chatTurn{result: &agentpb.Result{Failure: failureIn(from.spec.language, acp.NewProblem(acp.Died, loss, ""))}}
	})
}

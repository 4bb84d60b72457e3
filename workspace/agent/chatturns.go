package agent

import (
	"maps"
	"slices"
	"sync"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/proto/agentpb"
)

// MaxTurns bounds a channel's turns that are running or not yet released. Past it
// new ones are refused: an old one that expired could be run a second time.
const MaxTurns = 10_000

// channelKey is a channel's name in its owning workspace.
type channelKey struct{ root, name string }

// chatTurn is a turn that a worker can attach to, or else the result of one that ended
// before it began.
type chatTurn struct {
	turn   *turn
	result *agentpb.Result
	// unprompted is set if the agent began the turn.
	unprompted *unprompted
}

// chatTurns holds each channel's turns by ID, until its worker releases them.
type chatTurns struct {
	mu       sync.Mutex
	channels map[channelKey]map[string]chatTurn
	// announced has the turns that no worker has attached to yet, oldest first, and changed tells of them.
	announced map[channelKey][]*agentpb.Turn
	changed   routines.Signal
}

// obtain returns the turn with that ID, and creates it only if there is none.
func (c *chatTurns) obtain(key channelKey, id string, create func() chatTurn) (chatTurn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	turns := c.channels[key]
	if known, ok := turns[id]; ok {
		return known, nil
	}
	if len(turns) >= MaxTurns {
		return chatTurn{}, refused(lang.M("This channel has %d turns under way, which is the limit. Try again in a moment.", MaxTurns))
	}
	if turns == nil {
		turns = map[string]chatTurn{}
		c.channels[key] = turns
	}
	turns[id] = create()
	return turns[id], nil
}

func (c *chatTurns) find(key channelKey, id string) *turn {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.channels[key][id].turn
}

// release forgets turns, and returns those that had begun.
func (c *chatTurns) release(key channelKey, ids []string) (begun []*turn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range ids {
		if t := c.channels[key][id].turn; t != nil {
			t.log.Release()
			begun = append(begun, t)
		}
		delete(c.channels[key], id)
	}
	if len(c.channels[key]) == 0 {
		delete(c.channels, key) // A map that has grown never shrinks.
	}
	return begun
}

// others lists the IDs of a channel's turns, but for these and those that no worker has had yet.
func (c *chatTurns) others(key channelKey, ids []string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	rest := maps.Clone(c.channels[key])
	for _, t := range c.announced[key] {
		delete(rest, t.GetId())
	}
	for _, id := range ids {
		delete(rest, id)
	}
	return slices.Collect(maps.Keys(rest))
}

package agent

import (
	"fmt"
	"slices"
	"sync"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/transcript"
)

// MaxTurns bounds a channel's turns that are running or not yet released. Past it
// new ones are refused: an old one that expired could be run a second time.
const MaxTurns = 10_000

// channelKey is a channel's name in its owning workspace.
type channelKey struct{ root, name string }

// chatTurn is a turn that a worker can attach to.
type chatTurn struct {
	transcript *transcript.Transcript
	turn       *turn // nil if it ended before it began
}

func endedTurn(result *agentpb.Result) *chatTurn {
	record := transcript.New(0)
	record.End(result)
	return &chatTurn{transcript: record}
}

// chatTurns holds each channel's turns by ID, until its worker releases them.
type chatTurns struct {
	mu       sync.Mutex
	channels map[channelKey]map[string]*chatTurn
}

// obtain returns the turn with that ID, and creates it only if there is none.
func (c *chatTurns) obtain(key channelKey, id string, create func() *chatTurn) (*chatTurn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	turns := c.channels[key]
	if known := turns[id]; known != nil {
		return known, nil
	}
	if len(turns) >= MaxTurns {
		return nil, &acp.Problem{Message: fmt.Sprintf("This channel has %d turns under way, which is the limit. Try again in a moment.", MaxTurns)}
	}
	if c.channels == nil {
		c.channels = map[channelKey]map[string]*chatTurn{}
	}
	if turns == nil {
		turns = map[string]*chatTurn{}
		c.channels[key] = turns
	}
	turns[id] = create()
	return turns[id], nil
}

func (c *chatTurns) find(key channelKey, id string) *turn {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.channels[key][id]; known != nil {
		return known.turn
	}
	return nil
}

func (c *chatTurns) release(key channelKey, ids []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range ids {
		delete(c.channels[key], id)
	}
	if len(c.channels[key]) == 0 {
		delete(c.channels, key) // A map that has grown never shrinks.
	}
}

// releaseOthers releases and returns the turns whose ID is not in the sorted list.
func (c *chatTurns) releaseOthers(key channelKey, sorted []string) []*turn {
	c.mu.Lock()
	defer c.mu.Unlock()
	var others []*turn
	for id, known := range c.channels[key] {
		if _, keep := slices.BinarySearch(sorted, id); keep {
			continue
		}
		delete(c.channels[key], id)
		if known.turn != nil {
			others = append(others, known.turn)
		}
	}
	return others
}

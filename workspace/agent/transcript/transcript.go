// Package transcript keeps what a chat's turn has produced, so that any number of
// workers can read it from its beginning, each at its own pace.
package transcript

import (
	"bytes"
	"sync"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"github.com/chanfleet/chanfleet/proto/agentpb"
)

// The limits of one turn.
const (
	// MaxText bounds the answer. The rest is cut, and the result says so.
	MaxText = 16 << 20
	// MaxOutput bounds images and links together, in the same way.
	MaxOutput = 32 << 20
	// MaxEvents bounds the news of tools and of requests that nobody was asked.
	MaxEvents = 4096
	// eventCost is what an output counts as at least.
	eventCost = MaxOutput / MaxEvents
)

// Transcript is safe for concurrent use. No method but Read blocks.
type Transcript struct {
	hold time.Duration

	mu        sync.Mutex
	text      []byte
	events    []entry
	pending   map[string]int // the index in events of each open request
	outputs   int            // bytes
	message   string         // the ID of the latest message that had one
	paragraph bool           // a tool call has come since the last text
	full      bool           // text has been cut
	truncated bool
	result    *agentpb.Result

	holding   *time.Timer // runs while readers have not been told of something
	published bool
	wake      chan struct{} // closed to tell them; nil while none waits
}

// entry is an event, and how much text came before it. A settled request has no event.
type entry struct {
	offset int
	event  *agentpb.Event
}

// New returns a transcript that holds news back for up to hold, so that readers
// get few, large messages.
func New(hold time.Duration) *Transcript { return &Transcript{hold: hold} }

// Text adds to the answer.
func (t *Transcript) Text(text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if text == "" || t.full || t.result != nil {
		return
	}
	if t.paragraph && len(t.text) > 0 {
		seam := append(bytes.Clone(t.text[max(0, len(t.text)-2):]), text[:min(2, len(text))]...)
		switch {
		case bytes.Contains(seam, []byte("\n\n")):
		case t.text[len(t.text)-1] == '\n' || text[0] == '\n':
			text = "\n" + text
		default:
			text = "\n\n" + text
		}
	}
	t.paragraph = false
	if room := MaxText - len(t.text); len(text) > room {
		text, t.full, t.truncated = text[:runeStart(text, room)], true, true
	}
	t.text = append(t.text, text...)
	t.holdLocked()
}

// runeStart moves i back to the start of a character.
func runeStart[T string | []byte](text T, i int) int {
	for i > 0 && i < len(text) && !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}

// Paragraph makes the next text start after a blank line.
func (t *Transcript) Paragraph() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.paragraph = true
}

// Message says which message the next text belongs to. A new one starts a paragraph.
func (t *Transcript) Message(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if id != "" && id != t.message {
		t.message, t.paragraph = id, true
	}
}

// Truncate notes that a part of the answer was lost to a limit.
func (t *Transcript) Truncate() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.truncated = true
}

// Tool adds news of a tool call.
func (t *Transcript) Tool(tool *agentpb.Tool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.events) < MaxEvents {
		t.addLocked(&agentpb.Event{Kind: &agentpb.Event_Tool{Tool: tool}})
	}
}

// Output adds an image or a link.
func (t *Transcript) Output(output *agentpb.Output) {
	t.mu.Lock()
	defer t.mu.Unlock()
	size := max(proto.Size(output), eventCost)
	if t.outputs+size > MaxOutput {
		t.truncated = true
		return
	}
	t.outputs += size
	t.addLocked(&agentpb.Event{Kind: &agentpb.Event_Output{Output: output}})
}

// Asked adds a permission request, which readers get at once, and until it is settled.
func (t *Transcript) Asked(request *agentpb.Permission) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pending == nil {
		t.pending = map[string]int{}
	}
	t.pending[request.GetId()] = len(t.events)
	t.addLocked(&agentpb.Event{Kind: &agentpb.Event_Asked{Asked: request}})
	t.publishLocked()
}

// Settled adds the end of a permission request.
func (t *Transcript) Settled(settled *agentpb.Settled) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i, asked := t.pending[settled.GetId()]
	if asked {
		t.events[i].event = nil
		delete(t.pending, settled.GetId())
	}
	if asked || len(t.events) < MaxEvents {
		t.addLocked(&agentpb.Event{Kind: &agentpb.Event_Settled{Settled: settled}})
	}
}

// End adds the result, after which nothing changes.
func (t *Transcript) End(result *agentpb.Result) {
	t.mu.Lock()
	defer t.mu.Unlock()
	result.Truncated = t.truncated
	t.result = result
	t.publishLocked()
}

func (t *Transcript) addLocked(event *agentpb.Event) {
	t.events = append(t.events, entry{len(t.text), event})
	t.holdLocked()
}

func (t *Transcript) holdLocked() {
	if t.holding == nil {
		t.holding = time.AfterFunc(t.hold, func() {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.publishLocked()
		})
	}
}

func (t *Transcript) publishLocked() {
	if t.holding != nil {
		t.holding.Stop()
	}
	if t.wake != nil {
		close(t.wake)
	}
	t.holding, t.wake, t.published = nil, nil, true
}

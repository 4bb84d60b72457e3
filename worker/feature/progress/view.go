package progress

import (
	"context"
	"strings"
	"time"
	"unicode"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/render"
	"github.com/chanfleet/chanfleet/worker/store"
)

// view is the progress of one turn.
type view struct {
	*Display
	turn   *turn.Turn
	timer  *time.Timer
	over   chan struct{}
	since  time.Time
	status status // guarded by Display.mu

	message chat.MessageID
	shown   string
	// broken is set when another try could leave a second preview behind.
	broken bool
}

func (v *view) run(ctx context.Context) {
	var typing, editing <-chan time.Time
	if v.typist != nil {
		typing = time.After(0)
	}
	if v.previews {
		editing = time.After(min(previewAfter, v.can.EditEvery) - typingAfter)
	}
	to := v.turn.Message.Reply
	for {
		select {
		case <-typing:
			_ = v.outbox.BestEffort(ctx, to, v.unlessOver(v.typist.Typing)) // The next signal is its retry.
			typing = time.After(v.can.TypingEvery)
		case <-editing:
			v.refresh(ctx)
			if editing = time.After(v.editEvery()); v.broken {
				editing = nil
			}
		case <-v.over:
			if v.message != "" {
				v.remove(ctx, preview{turn: v.turn.ID, to: to, message: v.message})
			}
			return
		case <-ctx.Done():
			return
		}
	}
}

func (v *view) editEvery() time.Duration {
	if v.textOnly {
		return v.can.EditEvery
	}
	return max(v.can.EditEvery, min(time.Since(v.since)/editsPerAge, slowestEdit))
}

func (v *view) unlessOver(request outbox.Request) outbox.Request {
	return func(ctx context.Context, to chat.Target) error {
		select {
		case <-v.over:
			return outbox.ErrNotNow
		default:
			return request(ctx, to)
		}
	}
}

func (v *view) refresh(ctx context.Context) {
	part := v.draw()
	if part.Text == v.shown {
		return
	}
	first := v.message == ""
	err := v.outbox.BestEffort(ctx, v.turn.Message.Reply, v.unlessOver(func(ctx context.Context, to chat.Target) (err error) {
		if first {
			v.message, err = v.sender.Send(ctx, to, part)
			return err
		}
		return v.editor.Edit(ctx, to, v.message, part)
	}))
	if err != nil {
		fault := chat.Classify(err).Fault
		v.broken = fault == chat.Refused || fault == chat.Held || first && fault == chat.Unconfirmed
		return
	}
	v.shown, v.broken = part.Text, v.message == ""
	if first && !v.broken {
		_ = v.env.WriteRetrying(func(tx *store.Tx) error {
			return tx.Exec("INSERT OR REPLACE INTO previews VALUES (?, ?, ?, ?, ?)",
				v.env.Channel, v.turn.ID, store.AsJSON(&v.turn.Message.Reply), v.message, v.since.UnixMilli())
		})
	}
}

// draw renders what the agent is doing, and the end of the text so far.
func (v *view) draw() chat.Part {
	part := chat.Part{Preview: true, Key: v.turn.ID + "preview00000"}
	if v.can.Buttons {
		part.Buttons = []chat.Button{{Label: v.env.T("Stop"), Command: "/cancel " + v.turn.ID}}
	}
	v.mu.Lock()
	status := v.status
	v.mu.Unlock()
	var text string
	if v.textOnly {
		text = v.tail(min(v.can.Format.Limit/2, 100<<10))
		switch {
		case strings.TrimSpace(text) != "":
		case len(status.waiting) > 0:
			text = v.env.T("Waiting for an answer…")
		default:
			text = v.env.T("Working…")
		}
	} else {
		text = painter{v.env.Language, v.env.Secrets}.paint(status, time.Since(v.since))
		text += "\n\n" + v.tail(min(max(v.can.Format.Limit-len(text), 0)/2, 16<<10))
	}
	part.Text = render.Split(text, v.turn.Conversation.Label, v.can.Format)[0].Text
	return part
}

// tail returns about the last size bytes of the turn's text, masked.
func (v *view) tail(size int) string {
	text := v.turn.Text()
	// A secret that is still being written cannot be recognised yet, but a tool call ends the
	// word before it. Secrets are ASCII, and other scripts may have no spaces to stop at.
	if text != v.turn.Narration() {
		text = strings.TrimRightFunc(text, func(r rune) bool { return r < unicode.MaxASCII && !unicode.IsSpace(r) })
	}
	const margin = 4 << 10 // for a secret that straddles the cut
	cut := max(0, len(text)-size-margin)
	before := text[:cut]
	text = v.env.Secrets.String(text[cut:])
	if len(text) <= size && cut == 0 {
		return text
	}
	cut = max(0, len(text)-size)
	if i := strings.IndexByte(text[cut:], '\n'); i >= 0 && i < size/2 {
		cut += i + 1
	}
	lead := "…\n" + render.OpenFence(before+text[:cut]) // The cut may be inside a code block.
	return lead + strings.ToValidUTF8(text[cut:], "")
}

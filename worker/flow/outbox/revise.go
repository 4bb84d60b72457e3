package outbox

import (
	"context"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/store"
)

// revision makes a part replace the message that was sent under the part's name.
type revision struct {
	// Note is sent instead, if that message cannot be changed.
	Note string `json:"note,omitempty"`
}

// Capabilities are the platform's.
func (o *Outbox) Capabilities() chat.Capabilities { return o.can }

// Fits reports whether a message's text goes out as one part.
func (o *Outbox) Fits(m Message) bool {
	return len(m.Text)+len(m.Footer) <= o.inlineLimit() && len(o.masked(m).Split(o.can.Format)) <= 1
}

// RenderRevision prepares, for Post, a change to the last part of the earlier message with
// the same Name. It keeps its place in the chat's queue, so it follows that message
// whenever that goes out. Where a message cannot be changed, the short Markdown of note
// is sent instead, unless it is empty.
func (o *Outbox) RenderRevision(m Message, note string) *Reply {
	short := Message{To: m.To, Label: m.Label, Text: note}
	if !o.can.Revises {
		return o.Render(short)
	}
	if m.Files = nil; !o.Fits(m) {
		m.Text, m.Footer = note, ""
	}
	change := &revision{}
	if notes := o.Render(short).parts; len(notes) > 0 {
		change.Note = notes[0].Text
	}
	reply := o.Render(m)
	for _, p := range reply.parts {
		p.Revision, p.Notice = change, true
	}
	return reply
}

// deliver sends a part of text, or applies it if it is a revision.
func (s *sender) deliver(ctx context.Context, p *part, to chat.Target, out chat.Part) (err error) {
	if p.Revision == nil {
		p.sent, err = s.adapter.Send(ctx, to, out)
		return err
	}
	earlier, err := store.Query(s.env.DB, func(tx *store.Tx) (receipt, error) { return s.receipt(tx, p.Name) })
	if err != nil {
		return err
	}
	if editor, ok := s.adapter.(chat.Editor); ok && earlier.ID != "" {
		if err := editor.Edit(ctx, to, earlier.ID, out); err == nil || chat.Classify(err).Fault != chat.Refused {
			return err
		}
	}
	if p.Revision.Note != "" {
		_, err = s.adapter.Send(ctx, to, chat.Part{Text: p.Revision.Note, Key: out.Key, Unconfirmed: out.Unconfirmed})
	}
	return err
}

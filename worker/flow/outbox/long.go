package outbox

import (
	"crypto/rand"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/render"
)

const (
	// maxInline is the most text that goes as messages, where a file is possible.
	maxInline = 100 << 10
	// beginningSize is how much of a longer text the chat shows.
	beginningSize = 3 << 10
)

// inlineLimit is maxInline, or more where one message can hold that with its markup.
func (o *Outbox) inlineLimit() int { return max(maxInline, o.can.Format.Limit/2) }

// masked is a message's text with no secret in it.
func (o *Outbox) masked(m Message) render.Message {
	mask := o.env.Secrets.String
	return render.Message{Folded: mask(m.Folded), Text: mask(m.Text), Footer: mask(m.Footer), Label: m.Label}
}

// split renders a message's text. A very long one becomes its beginning and a file.
func (o *Outbox) split(message Message) (pieces []render.Piece, whole []chat.File) {
	m := o.masked(message)
	if len(m.Folded)+len(m.Text) > o.inlineLimit() {
		if file, ok := o.TextFile("message.md", m.Folded+m.Text); ok {
			beginning := strings.ToValidUTF8(m.Text[:min(len(m.Text), beginningSize)], "")
			note := o.env.T("That is only the beginning. The file %s has all %s.", render.Span(file.Name), humanize.IBytes(uint64(file.Size)))
			// Rendered apart, so that a code block which the cut left open cannot swallow the note.
			return slices.Concat(render.Split(beginning, m.Label, o.can.Format), render.Split(note+"\n\n"+m.Footer, m.Label, o.can.Format)), []chat.File{file}
		}
	}
	return m.Split(o.can.Format), nil
}

// TextFile stores a text for Message.Files, if the platform takes a file of that size.
func (o *Outbox) TextFile(name, text string) (chat.File, bool) {
	if int64(len(text)) > o.can.MaxUpload {
		return chat.File{}, false
	}
	path := o.files.Path(name, o.env.Channel, rand.Text())
	if err := o.files.Save(path, strings.NewReader(text), o.can.MaxUpload); err != nil {
		o.env.Log.Warn("a text could not be stored as a file", "error", err)
		return chat.File{}, false
	}
	return chat.File{Path: path, Name: name, MIME: "text/plain", Size: int64(len(text))}, true
}

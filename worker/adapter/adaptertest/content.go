package adaptertest

import (
	"slices"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// unknownKind checks that the sender can be told: platforms add kinds all the time.
func unknownKind(r *Rig) {
	r.needs(r.Platform.Traits().UnknownKinds, "kinds of message but text")
	r.Start()
	in := r.Platform.Address(1, "")
	in.UnknownKind = true
	r.Platform.Say(in)
	got := r.Hear(r.Platform.Address(2, "next"))
	if got.Sender.ID != in.From.ID || len(got.Unread) == 0 || got.Text != "" {
		r.Fatalf("want the message with its kind in Unread, got %+v", got)
	}
	r.Deliver(got.Reply, in.In, chat.Part{Text: "I cannot read that"})
	if next := r.Next(); len(next.Unread) > 0 {
		r.Errorf("a text has the unread parts %q", next.Unread)
	}
}

func forwards(r *Rig) {
	r.needs(r.Platform.Traits().Forwards, "marked forwards")
	r.Start()
	in := r.Platform.Address(1, "/clear")
	in.Forward = true
	got := r.Hear(in)
	if got.Text != "" || !slices.ContainsFunc(got.Forwarded, func(q chat.Quote) bool { return q.Text == in.Text }) {
		r.Errorf("a forward arrived as %+v", got)
	}
}

func editedMessages(r *Rig) {
	r.needs(r.Platform.Traits().Edits, "edits by people")
	r.Start()
	in := r.Platform.Address(1, "first")
	original := r.Hear(in)
	in.Replaces = original.ID
	for _, in.Text = range []string{"second", "third"} {
		id := r.Platform.Say(in)
		got := r.Next()
		r.wantText(got, in.Text)
		if got.Replaces != original.ID || got.Sender.ID != in.From.ID || !got.Reply.SamePlace(original.Reply) {
			r.Errorf("an edit of %+v arrived as %+v", original, got)
		}
		r.Platform.Redeliver(id)
	}
	r.wantText(r.Hear(r.Platform.Address(1, "next")), "next")
}

func voiceNotes(r *Rig) {
	r.needs(r.Platform.Traits().VoiceNotes, "voice notes without a transcript")
	r.Start()
	for mime, voice := range map[string]bool{"audio/ogg": true, "application/pdf": false} {
		in := r.Platform.Address(1, "")
		in.Files = []fake.File{{Name: "file", MIME: mime, Data: []byte("OggS")}}
		if got := r.Hear(in); len(got.Attachments) != 1 || got.Attachments[0].Voice != voice || got.Spoken {
			r.Errorf("%s arrived as %+v", mime, got)
		}
	}
}

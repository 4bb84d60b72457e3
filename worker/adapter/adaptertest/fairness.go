package adaptertest

import (
	"fmt"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// briefPause is the longest that a limit for each second can ask for.
const briefPause = 2 * time.Second

// refusedFile checks that the refusal is final. Held, it would block the chat for good.
func refusedFile(r *Rig) {
	to, in := r.Open()
	r.needs(r.Can.MaxUpload > 0, "uploads")
	r.Platform.Inject(fake.Fault{Kind: fake.Forbidden, Op: fake.Upload})
	err := r.Upload(to, samples()[1])
	r.needs(r.Platform.Calls(fake.Upload) > 0, "server that could refuse a file")
	r.WantFault(err, chat.Refused)
	r.Deliver(to, in, chat.Part{Text: "after the file"})
}

// previewsSpareAnswers edits as often as many turns in one group would in a minute. A
// limit that a preview meets pauses the chat's answers too.
func previewsSpareAnswers(r *Rig) {
	p := r.Platform
	r.Start()
	to := r.Hear(fake.Inbound{From: p.User(1), In: p.Group(1), Text: "hello", Mention: true}).Reply
	id, err := r.Send(to, chat.Part{Text: "working", Preview: true})
	r.Must(err)
	for i := range 100 {
		err := r.Adapter.(chat.Editor).Edit(r.Ctx, to, id, chat.Part{Text: fmt.Sprint("step ", i), Preview: true})
		if err != nil && !wire.Is(err, chat.Passing) {
			r.Fatalf("edit %d: %v", i+1, err)
		}
	}
	for parts := 0; parts < 3; {
		switch _, err := r.Send(to, chat.Part{Text: "answer"}); {
		case err == nil:
			parts++
		case wire.Is(err, chat.Limited) && chat.Classify(err).Wait <= briefPause:
			time.Sleep(chat.Classify(err).Wait)
		default:
			r.Fatalf("part %d of the answer: %v", parts+1, err)
		}
	}
}

package adaptertest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/goleak"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/chat"
)

func roundTrip(r *Rig) {
	r.Start()
	in := r.Platform.Address(1, "héllo 世界 🙂\n  second line")
	id := r.Platform.Say(in)
	got := r.Next()
	r.wantText(got, in.Text)
	if got.ID == "" || got.Sender.ID != in.From.ID || got.Sender.Bot || got.Pressed || got.Partial ||
		got.Reply.Chat != in.In.Chat || got.Reply.Group != in.In.Group {
		r.Errorf("%+v arrived as %+v", in, got)
	}
	if !got.Sent.IsZero() && time.Since(got.Sent).Abs() > time.Hour {
		r.Errorf("a new message is dated %v", got.Sent)
	}
	r.Must(r.Platform.AwaitAck(r.Ctx, id))
	r.Deliver(got.Reply, in.In, chat.Part{Text: "answer"})
	r.wantShown(in.In, 1)
	r.wantText(r.Hear(r.Platform.Address(1, "not an echo")), "not an echo")
}

func order(r *Rig) {
	const burst = 120 // more than a page on any platform
	r.Start()
	for i := range burst {
		r.Platform.Say(r.Platform.Address(1, fmt.Sprint("message ", i)))
	}
	for i := range burst {
		r.wantText(r.Next(), fmt.Sprint("message ", i))
	}
}

func threads(r *Rig) {
	p := r.Platform
	r.needs(p.Traits().Threads, "threads")
	r.Start()
	first := r.Hear(fake.Inbound{From: p.User(1), In: p.Thread(1, 8), Text: "one", Mention: true})
	second := r.Hear(fake.Inbound{From: p.User(1), In: p.Thread(1, 9), Text: "two", Mention: true})
	if first.Reply.Thread != p.Thread(1, 8).Thread || !first.Reply.Group {
		r.Errorf("a message in %+v is answered at %+v", p.Thread(1, 8), first.Reply)
	}
	r.Deliver(second.Reply, p.Thread(1, 9), chat.Part{Text: "second"})
	r.Deliver(first.Reply, p.Thread(1, 8), chat.Part{Text: "first"})
	r.wantShown(p.Group(1), 0)
}

func mentions(r *Rig) {
	p := r.Platform
	r.needs(p.Traits().Groups, "groups")
	r.Start()
	for _, text := range []string{"hi 🙂", "/status"} {
		got := r.Hear(fake.Inbound{From: p.User(1), In: p.Group(1), Text: text, Mention: true})
		r.wantText(got, text)
		if !got.Mentioned || !got.Reply.Group || got.Reply.Chat != p.Group(1).Chat {
			r.Errorf("a mention arrived as %+v", got)
		}
	}
	if !p.Traits().Overhears {
		return
	}
	for _, in := range []fake.Place{p.Group(1), p.Thread(1, 8)} {
		if in.Thread != "" && !p.Traits().Threads {
			continue
		}
		if got := r.Hear(fake.Inbound{From: p.User(2), In: in, Text: "@someone @all lunch?"}); got.Mentioned || got.Quote != nil {
			r.Errorf("talk among others arrived as %+v", got)
		}
	}
}

func quotes(r *Rig) {
	p := r.Platform
	r.needs(p.Traits().Quotes, "quotes")
	r.Start()
	in := p.Address(1, "hello")
	if p.Traits().Groups {
		in.In, in.Mention = p.Group(1), true
	}
	answer := r.Deliver(r.Hear(in).Reply, in.In, chat.Part{Text: "the answer"})
	in.Text, in.Quote, in.Mention = "why?", &answer, in.Mention && !p.Traits().Overhears
	got := r.Hear(in)
	r.wantText(got, "why?")
	if got.Quote == nil || got.Quote.Text != answer.Text || in.In.Group && !got.Mentioned {
		r.Fatalf("a reply to the bot arrived as %+v, quoting %+v", got, got.Quote)
	}
	if p.Traits().QuoteIDs && got.Quote.ID != answer.ID {
		r.Errorf("the reply names the message %q, want %q", got.Quote.ID, answer.ID)
	}
}

func otherBots(r *Rig) {
	r.needs(r.Platform.Traits().Bots, "messages between bots")
	r.Start()
	in := r.Platform.Address(2, "beep")
	in.From.Bot = true
	r.Platform.Say(in)
	if got := r.Hear(r.Platform.Address(1, "hello")); got.Text != "hello" && !got.Sender.Bot {
		r.Errorf("a bot passed for a person: %+v", got)
	}
}

// storeBeforeAck also applies where nothing is redelivered: the adapter must then
// keep the message itself.
func storeBeforeAck(r *Rig) {
	r.Start()
	r.Inbox.Full.Store(true)
	id := r.Platform.Say(r.Platform.Address(1, "keep me"))
	r.Must(outlastsRefusals(r, id))
	r.Inbox.Full.Store(false)
	r.wantText(r.Next(), "keep me")
	r.Must(r.Platform.AwaitAck(r.Ctx, id))
}

var errAckedFirst = errors.New("the message was acknowledged although the inbox refused it: store it first")

// outlastsRefusals waits until a full inbox has been offered a message three times.
// An acknowledgement ends the wait at once. The links are cut only before the last
// offer, since that could lose an acknowledgement on its way.
func outlastsRefusals(r *Rig, id chat.MessageID) error {
	acks := r.Platform.Traits().Redelivery // Elsewhere, sending a message settles it.
	acked := make(chan struct{})
	ctx, cancel := context.WithCancel(r.Ctx)
	defer cancel()
	go func() {
		if acks && r.Platform.AwaitAck(ctx, id) == nil {
			close(acked)
		}
	}()
	for offered := range 3 {
		select {
		case <-r.Inbox.refused:
		case <-acked:
			return errAckedFirst
		case <-ctx.Done():
			return fmt.Errorf("the inbox was offered the message %d times; one that it refuses must come again", offered)
		}
		if offered == 1 && acks {
			r.Platform.DropLinks()
		}
	}
	if acks && r.Platform.Acked(id) {
		return errAckedFirst
	}
	return nil
}

func redelivery(r *Rig) {
	r.Start()
	id := r.Platform.Say(r.Platform.Address(1, "once"))
	r.Next()
	r.Must(r.Platform.AwaitAck(r.Ctx, id))
	r.Platform.Redeliver(id)
	r.wantText(r.Hear(r.Platform.Address(1, "next")), "next")
}

func restart(r *Rig) {
	to, in := r.Open()
	r.Stop()
	kept := r.Platform.Traits().Redelivery
	if kept {
		r.Platform.Say(r.Platform.Address(2, "while down"))
	}
	r.Start()
	if kept {
		r.wantText(r.Next(), "while down")
	}
	r.Deliver(to, in, chat.Part{Text: "from the next worker"})
}

// recovers checks that the adapter notices what broke its link, and hears again.
func recovers(r *Rig, breakLinks func()) {
	r.Open()
	polls := r.Platform.Calls(fake.Receive)
	breakLinks()
	if !r.Platform.Traits().Redelivery {
		r.Must(r.Platform.AwaitCalls(r.Ctx, fake.Receive, polls+1))
	}
	r.wantText(r.Hear(r.Platform.Address(1, "still there?")), "still there?")
}

func reconnect(r *Rig) { recovers(r, r.Platform.DropLinks) }

func halfOpen(r *Rig) {
	r.Timing.Silence = 3 * time.Second // It bounds healthy calls too, on a busy machine.
	recovers(r, r.Platform.StallLinks)
}

func malformed(r *Rig) {
	r.Open()
	before := r.Logged()
	r.Platform.Garble()
	r.wantText(r.Hear(r.Platform.Address(1, "after")), "after")
	if len(r.failures) > 0 {
		r.Errorf("the connection ended: %v", r.Failure())
	}
	if r.Logged() == before {
		r.Error("the frame was skipped without a log line")
	}
}

func revoked(r *Rig) {
	to, _ := r.Open()
	r.Platform.Inject(fake.Fault{Kind: fake.Revoked})
	// The link is cut first; the attempt to reopen it learns why.
	for chat.Classify(r.Failure()).Fault != chat.Unauthorized {
		continue
	}
	if _, err := r.Send(to, chat.Part{Text: "answer"}); err == nil || chat.Classify(err).Fault == chat.Refused {
		r.Errorf("Send gave %v; the reply must wait for a new credential", err)
	}
	r.Stop()
	r.Build()
	_, err := r.Adapter.Connect(r.Ctx)
	r.WantFault(err, chat.Unauthorized)
}

func unreachable(r *Rig) {
	r.Build()
	r.Platform.Close()
	_, err := r.Adapter.Connect(r.Ctx)
	r.WantFault(err, chat.Passing)
}

func cleanStop(r *Rig) {
	before := goleak.IgnoreCurrent()
	to, in := r.Open()
	r.Deliver(to, in, chat.Part{Text: "answer"})
	r.Stop()
	// All child processes, such as a plugin, are started from one thread that never ends.
	spawner := goleak.IgnoreAnyFunction("github.com/chanfleet/chanfleet/internal/child.spawnForever")
	for err := goleak.Find(before, spawner); err != nil; err = goleak.Find(before, spawner) {
		if r.Ctx.Err() != nil {
			r.Fatal(err)
		}
		r.client.CloseIdleConnections() // a dial may have finished since
	}
}

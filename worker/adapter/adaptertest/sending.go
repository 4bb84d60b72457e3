package adaptertest

import (
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/render"
)

// failOnce has one send meet the fault, and checks that the next attempt shows
// the part once. It returns the first one's error.
func failOnce(r *Rig, fault fake.Fault) error {
	to, in := r.Open()
	fault.Op = fake.Send
	lift := r.Platform.Inject(fault)
	part := chat.Part{Text: "answer", Key: newKey()}
	_, err := r.Send(to, part)
	r.wantShown(in, 0)
	lift()
	if err != nil {
		time.Sleep(min(chat.Classify(err).Wait, fault.Wait)) // a library may enforce the wait itself
	}
	r.Deliver(to, in, part)
	r.wantShown(in, 1)
	return err
}

func outage(r *Rig) { r.WantFault(failOnce(r, fake.Fault{Kind: fake.Outage}), chat.Passing) }

func refusal(r *Rig) { r.WantFault(failOnce(r, fake.Fault{Kind: fake.Forbidden}), chat.Refused) }

// errorPage cannot happen on a socket, where the fake lets the send pass.
func errorPage(r *Rig) {
	to, _ := r.Open()
	defer r.Platform.Inject(fake.Fault{Kind: fake.ErrorPage, Op: fake.Send})()
	_, err := r.Send(to, chat.Part{Text: "answer"})
	r.needs(err != nil, "sends over HTTP")
	r.WantFault(err, chat.Passing)
}

func rateLimit(r *Rig) {
	const wait = 2 * time.Second
	got := r.WantFault(failOnce(r, fake.Fault{Kind: fake.RateLimit, Wait: wait}), chat.Limited)
	if got.Wait <= 0 || r.Platform.Traits().StatesWait && (got.Wait < wait || got.Wait > 2*wait) {
		r.Errorf("waits %v, the platform asked for %v", got.Wait, wait)
	}
}

func errorIn200(r *Rig) {
	r.needs(r.Platform.Traits().ErrorsIn200, "errors in HTTP 200")
	if failOnce(r, fake.Fault{Kind: fake.ErrorIn200}) == nil {
		r.Error("a failure passed for a delivery")
	}
}

func lostAnswer(r *Rig) {
	to, in := r.Open()
	r.Platform.Inject(fake.Fault{Kind: fake.LoseAnswer, Op: fake.Send, Times: 1})
	part := chat.Part{Text: "answer", Key: newKey()}
	_, err := r.Send(to, part)
	r.WantFault(err, chat.Unconfirmed)
	r.wantShown(in, 1)
	if r.Can.Idempotent {
		part.Unconfirmed = true
		r.Deliver(to, in, part)
		r.wantShown(in, 1)
	}
}

// idempotency repeats a part from a new adapter, as after a kill before the mark.
func idempotency(r *Rig) {
	to, in := r.Open()
	r.needs(r.Can.Idempotent, "idempotency key")
	part := chat.Part{Text: "answer", Key: newKey()}
	r.Deliver(to, in, part)
	r.Stop()
	r.Start()
	part.Unconfirmed = true
	r.Deliver(to, in, part)
	r.wantShown(in, 1)
	r.Deliver(to, in, chat.Part{Text: "answer"})
	r.wantShown(in, 2)
}

func expiredHandle(r *Rig) {
	r.needs(r.Platform.Traits().Handles, "reply handles")
	to, in := r.Open()
	r.Platform.ExpireHandles()
	part := chat.Part{Text: "late answer", Key: newKey()}
	if _, err := r.Send(to, part); err != nil {
		r.WantFault(err, chat.Held)
		r.wantShown(in, 0)
		fresh := r.Hear(r.Platform.Address(1, "anything new?")).Reply
		to.Handle, to.ReplyTo = fresh.Handle, fresh.ReplyTo // as the outbox does
		r.Deliver(to, in, part)
	}
	r.wantShown(in, 1)
}

// reply sends Markdown as the outbox does, and returns what the place shows.
func reply(r *Rig, to chat.Target, in fake.Place, markdown, label string) []fake.Message {
	r.Helper()
	pieces := render.Split(markdown, label, r.Can.Format)
	for _, piece := range pieces {
		_, err := r.Send(to, chat.Part{Text: piece.Text})
		r.Must(err)
	}
	r.wantShown(in, len(pieces))
	return r.Platform.Messages(in)
}

func splitting(r *Rig) {
	r.Start()
	// These differ in bytes, code points and UTF-16 units, and in their escaping.
	for i, c := range []struct {
		char, fence    string
		bytes, units16 int
	}{{"🙂", "```\n", 4, 2}, {"世", "", 3, 1}, {"ж", "", 2, 1}} {
		size := map[chat.Unit]int{chat.Bytes: c.bytes, chat.UTF16: c.units16, chat.Runes: 1}[r.Can.Format.Unit]
		count := r.Can.Format.Limit * 3 / 2 / size
		in := r.Platform.Address(i+1, "hello")
		shown := reply(r, r.Hear(in).Reply, in.In, c.fence+strings.Repeat(c.char, count)+"\n"+c.fence, "[review]")
		arrived := 0
		for n, m := range shown {
			arrived += strings.Count(m.Text, c.char)
			if !strings.Contains(m.Text, "review") {
				r.Errorf("part %d of the %s text has no label", n+1, c.char)
			}
		}
		if len(shown) < 2 || arrived != count {
			r.Errorf("%d of %d %s arrived, in %d parts", arrived, count, c.char, len(shown))
		}
	}
}

func literalText(r *Rig) {
	to, in := r.Open()
	if got := reply(r, to, in, "**Use** `a_b_c <T> & x`", "")[0].Text; !strings.Contains(got, "a_b_c <T> & x") {
		r.Errorf("code is shown as %q", got)
	}
	r.Deliver(to, in, chat.Part{Text: "1 < 2 & <b>3", Plain: true})
}

func proactive(r *Rig) {
	p := r.Platform
	r.Start()
	r.needs(r.Can.Proactive, "proactive send")
	for place, exists := range map[fake.Place]bool{
		p.Direct(1): p.Traits().Direct, p.Group(1): p.Traits().Groups, p.Thread(2, 8): p.Traits().Threads,
	} {
		to := chat.Target{Chat: place.Chat, Thread: place.Thread, Group: place.Group}
		if !place.Group {
			to.User = p.User(1).ID
		}
		if exists && r.Can.CanPush(to) {
			// Most platforms let a bot write only where it has been written to.
			r.Hear(fake.Inbound{From: p.User(1), In: place, Text: "hello", Mention: place.Group})
			r.Deliver(to, place, chat.Part{Text: "unasked"})
		}
	}
}

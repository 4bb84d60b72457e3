package chaos_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/test/chaos"
	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	// patience is how long a person waits for the bot. Only a failing run spends it.
	patience = 90 * time.Second
	// longestPause stretches a run, so that a long one meets many faults and some minutes.
	longestPause = 5 * time.Second
	// laterPatience is a little more than the silence that ends a turn which the agent began.
	laterPatience = 3 * time.Second
)

// person plays everyone in one chat.
type person struct {
	chaos.Chat
	bot     bot
	users   []fake.User
	place   fake.Place
	dice    *rand.Rand
	firstN  int
	folder  string
	folders []string
	// agent is set for a person to whom it speaks again after each answer.
	agent *scripted.Agent

	mu   sync.Mutex
	sent []chat.MessageID
}

// talk sends bursts of messages, and after each waits for the last one's answer or
// for word of an interruption. If neither comes it gives up, and the checker says why.
func (p *person) talk(ctx context.Context, unsent *atomic.Int64, cue <-chan struct{}) {
	burst, answered := 0, true
	for unsent.Load() > 0 {
		size := 1 + p.dice.IntN(3)
		if p.agent != nil {
			size = 1
		}
		routines.Sleep(ctx, time.Duration(p.dice.Float64()*float64(longestPause)))
		select {
		case <-cue:
		case <-ctx.Done():
			return
		}
		if unsent.Add(-int64(size)) <= -int64(size) {
			return
		}
		notices := len(slices.DeleteFunc(p.bot.Messages(p.place), func(m fake.Message) bool { return !chaos.OffersRetry(m) }))
		// A command could cancel or reroute what still runs, so it follows only an answer.
		if wanted := p.dice.IntN(4) == 0; wanted && answered && p.agent == nil {
			p.command()
		}
		for range size {
			p.message(burst)
			routines.Sleep(ctx, mostlyShort(p.dice, 80*time.Millisecond))
		}
		var heard bool
		if answered, heard = p.await(ctx, notices); !heard {
			return
		}
		if answered {
			burst++
		}
		if answered && p.agent != nil {
			p.hearLater(ctx)
		}
	}
}

// hearLater lets the agent speak again. If no word comes, the receipt of a command shows
// that the bot has been up, and could have passed it on.
func (p *person) hearLater(ctx context.Context) {
	m := &p.Messages[len(p.Messages)-1]
	p.agent.Open(m.LaterWord())
	soon, cancel := context.WithTimeout(ctx, laterPatience)
	defer cancel()
	if _, err := p.bot.Await(soon, p.place, func(s fake.Message) bool { return chaos.HasWord(s.Text, m.LaterWord()) && !rig.IsPreview(s) }); err != nil {
		p.Commands = append(p.Commands, "Chat ID:")
		_ = p.bot.AwaitAck(ctx, p.bot.Say(fake.Inbound{From: p.users[0], In: p.place, Text: "/who"})) // The checker reports a bot that is gone.
	}
	m.Later = chaos.Span{From: m.At, To: time.Now()}
}

func (p *person) await(ctx context.Context, noticesBefore int) (answered, heard bool) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	last := p.Messages[len(p.Messages)-1].Last()
	err := p.bot.AwaitAll(ctx, p.place, func(all []fake.Message) bool {
		var notices int
		for _, m := range all {
			if chaos.OffersRetry(m) {
				notices++
			}
			answered = answered || chaos.HasWord(m.Text, last) && !rig.IsPreview(m)
		}
		return answered || notices > noticesBefore
	})
	return answered, err == nil
}

func (p *person) message(burst int) {
	from := p.users[p.dice.IntN(len(p.users))]
	m := chaos.Message{N: p.firstN + len(p.Messages), Sender: from.ID, Burst: burst, Folder: p.folder, At: time.Now()}
	var work string
	switch kind := p.dice.IntN(20); {
	case kind < 2:
		const pieces = 1300 // several parts on either platform
		work, m.Body = fmt.Sprintf("@@chunks(%d)", pieces), scripted.Chunks(pieces)
	case kind < 4:
		work, m.Body = scripted.Do("ask", fmt.Sprintf("allow-as-%s %d", from.ID, m.N)), "allowed"
	case kind < 5:
		work, m.Body = scripted.Do("ask", fmt.Sprintf("deny-as-%s %d", from.ID, m.N)), "denied"
	case kind < 6:
		work = "@@tool(Think) @@sleep(1300)" // long enough for a preview
	default:
		work = fmt.Sprintf("@@sleep(%d)", mostlyShort(p.dice, 300*time.Millisecond).Milliseconds())
	}
	p.Messages = append(p.Messages, m)
	text := scripted.Do("say", m.First()+" ") + " " + work + " " + scripted.Do("say", " "+m.Last()+" ")
	if p.agent != nil {
		text += scripted.Do("later", m.LaterWord()) + scripted.Do("say", " "+m.LaterWord()+" ")
	}
	p.say(from, text)
}

func (p *person) command() {
	type command struct{ text, reply, folder string }
	choices := []command{
		{"/who", "Chat ID:", p.folder}, {"/status", "Approvals:", p.folder}, {"/help", "Other commands go", p.folder},
		{"/clear confirm", "Cleared.", p.folder},
	}
	for _, dir := range p.folders {
		if name := filepath.Base(dir); !p.place.Group { // A bound group stays where it is.
			choices = append(choices, command{"/workspace use " + name, "Now working in " + name, dir})
		}
	}
	if n := len(p.Commands); n > 0 {
		choices = slices.DeleteFunc(choices, func(c command) bool { return c.reply == p.Commands[n-1] })
	}
	c := choices[p.dice.IntN(len(choices))]
	p.Commands, p.folder = append(p.Commands, c.reply), c.folder
	p.say(p.users[0], c.text)
}

// decide answers each permission request once, as the request's command says.
func (p *person) decide(ctx context.Context) {
	done := map[chat.Button]bool{}
	for {
		request, err := p.bot.Await(ctx, p.place, func(m fake.Message) bool {
			allow, asks := chaos.Button(m, "Allow")
			return asks && !done[allow]
		})
		if err != nil {
			return
		}
		allow, _ := chaos.Button(request, "Allow")
		deny, _ := chaos.Button(request, "Deny")
		done[allow] = true
		for _, user := range p.users {
			if chaos.HasWord(request.Text, "allow-as-"+string(user.ID)) {
				p.note(p.bot.Press(user, request, allow))
			} else if chaos.HasWord(request.Text, "deny-as-"+string(user.ID)) {
				p.say(user, deny.Command)
			}
		}
	}
}

// retryAll has everyone press each Retry button. It works only for the turn's sender.
func (p *person) retryAll() {
	pressed := map[chat.Button]bool{}
	for _, m := range p.Shown {
		if retry, ok := chaos.Button(m, "Retry"); ok && !pressed[retry] {
			pressed[retry] = true
			for _, user := range p.users {
				p.note(p.bot.Press(user, m, retry))
			}
		}
	}
}

func (p *person) say(from fake.User, text string) {
	p.note(p.bot.Say(fake.Inbound{From: from, In: p.place, Text: text, Mention: p.place.Group}))
}

func (p *person) note(id chat.MessageID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sent = append(p.sent, id)
}

func (p *person) sentSoFar() []chat.MessageID {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.sent)
}

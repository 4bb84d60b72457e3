package chaos

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/scripted"
)

// Rule is a part of the promise, named by its breach.
type Rule string

// The rules.
const (
	Lost        Rule = "lost"
	Needless    Rule = "interrupted without cause"
	RanTwice    Rule = "ran twice"
	OutOfOrder  Rule = "out of order"
	Duplicate   Rule = "duplicate"
	WrongFolder Rule = "wrong folder"
	LeftRunning Rule = "left running"
)

// Breach is one case of a broken rule.
type Breach struct {
	Rule         Rule
	Chat, Detail string
}

// Verdict is the figures of a run, and what went wrong in it.
type Verdict struct {
	// Each message for the agent that is not lost counts in one of these three.
	Answered, Interrupted, Steered int
	Commands, Occurrences          int
	// Joined counts the messages that ran as part of another's turn, and Later the words that came after one.
	Joined, Later int
	// Duplicates counts the parts that showed again within a documented window.
	Duplicates int
	Breaches   []Breach
}

type checker struct {
	Verdict
	faults     []Fault
	ran, reran map[int][]run // by Message.N
}

// run is a message's place in the agent's log.
type run struct {
	scripted.Prompt
	rank int
}

// Check judges a run.
func Check(r Record) Verdict {
	c := &checker{faults: r.Faults, ran: index(r.Ran), reran: index(r.Reran)}
	for _, chat := range r.Chats {
		shown := c.distinct(chat, chat.Shown)
		c.runs(chat)
		c.answers(chat, shown)
		c.commands(chat, shown)
		c.laterWords(chat, shown)
	}
	for _, schedule := range r.Schedules {
		c.schedule(schedule, r.Ran)
	}
	for _, pid := range r.Left {
		c.breach(LeftRunning, &Chat{}, "process %d", pid)
	}
	return c.Verdict
}

func (c *checker) breach(rule Rule, in *Chat, format string, args ...any) {
	c.Breaches = append(c.Breaches, Breach{rule, in.Name, fmt.Sprintf(format, args...)})
}

func index(log []scripted.Prompt) map[int][]run {
	first := regexp.MustCompile(`start(\d+)`)
	runs, rank := map[int][]run{}, 0
	for _, prompt := range log {
		for _, match := range first.FindAllStringSubmatch(prompt.Text, -1) {
			n, _ := strconv.Atoi(match[1])
			rank++
			runs[n] = append(runs[n], run{prompt, rank})
		}
	}
	return runs
}

// runs checks a chat's messages in the agent's log.
func (c *checker) runs(chat *Chat) {
	latest := map[string]int{} // by folder
	for _, m := range chat.Messages {
		ran, reran := c.ran[m.N], c.reran[m.N]
		if len(ran) > 1 || len(reran) > 1 {
			c.breach(RanTwice, chat, "message %d ran %d times unasked, and %d times on a retry", m.N, len(ran), len(reran))
		}
		for _, r := range slices.Concat(ran, reran) {
			if r.Cwd != m.Folder {
				c.breach(WrongFolder, chat, "message %d ran in %s, not in %s", m.N, r.Cwd, m.Folder)
			}
		}
		if len(ran) == 0 {
			continue
		}
		if ran[0].Joined { // It may pass what other senders have waiting.
			c.Joined++
			continue
		}
		if ran[0].rank < latest[m.Folder] || ran[0].Overlap {
			c.breach(OutOfOrder, chat, "message %d ran before an earlier one had ended", m.N)
		}
		latest[m.Folder] = ran[0].rank
	}
}

// answers checks what became of each message in its chat.
func (c *checker) answers(chat *Chat, shown []fake.Message) {
	first, second := words(shown), words(c.distinct(chat, chat.Reshown))
	latest := map[string]int{} // by folder
	for i, m := range chat.Messages {
		whole, begin := flatten(m.First()+" "+m.Body+" "+m.Last()), flatten(m.First())
		// The sender's next message refuses a request that is open just then.
		if refused := flatten(m.First() + " denied " + m.Last()); m.Body == "allowed" && chat.followed(i) && strings.Contains(first+second, refused) &&
			!strings.Contains(second, whole) {
			whole = refused
		}
		if strings.Count(first, begin) > 1 || strings.Count(first, flatten(m.Last())) > 1 ||
			strings.Count(second, begin) > len(c.reran[m.N]) {
			c.breach(Duplicate, chat, "the answer to message %d came again later", m.N)
		}
		if at := strings.Index(first, begin); at >= 0 && !slices.ContainsFunc(c.ran[m.N], func(r run) bool { return r.Joined }) {
			if at < latest[m.Folder] {
				c.breach(OutOfOrder, chat, "message %d was answered before an earlier one", m.N)
			}
			latest[m.Folder] = at
		}
		switch {
		case len(c.reran[m.N]) > 0 && strings.Contains(second, whole):
			if c.Interrupted++; !c.caused(chat, m) {
				c.breach(Needless, chat, "message %d, sent at %s", m.N, m.At.Format(time.StampMilli))
			}
		case len(c.ran[m.N]) > 0 && strings.Contains(first, whole):
			c.Answered++
		case !strings.Contains(first, flatten(m.Last())) && c.steered(chat, i):
			c.Steered++
		default:
			c.breach(Lost, chat, "message %d, sent at %s, has no whole answer and no working Retry button; it ran %d times, and %d on a retry",
				m.N, m.At.Format(time.StampMilli), len(c.ran[m.N]), len(c.reran[m.N]))
		}
	}
}

// steered reports whether a message's own sender may have cancelled it. Steering
// drops no input, so the agent must have seen it, unless it died first.
func (c *checker) steered(chat *Chat, i int) bool {
	m := chat.Messages[i]
	if !chat.Steers || !chat.followed(i) {
		return false
	}
	return len(c.ran[m.N]) > 0 || slices.ContainsFunc(c.faults, func(f Fault) bool {
		return slices.Contains(f.Interrupts, AgentEnded) && f.strikes(chat, chat.life(m))
	})
}

// caused reports whether a notice in a message's life names a fault that did strike.
// Without this rule a reload could pass by interrupting every turn.
func (c *checker) caused(chat *Chat, m Message) bool {
	life := chat.life(m)
	return slices.ContainsFunc(chat.Shown, func(shown fake.Message) bool {
		return OffersRetry(shown) && life.overlaps(Span{shown.At, shown.At}) && slices.ContainsFunc(c.faults, func(f Fault) bool {
			return f.strikes(chat, Span{m.At, shown.At}) &&
				slices.ContainsFunc(f.Interrupts, func(n Notice) bool { return strings.Contains(shown.Text, string(n)) })
		})
	})
}

// laterWords checks that what the agent said after a turn showed once, unless the agent may have ended first.
func (c *checker) laterWords(chat *Chat, shown []fake.Message) {
	for _, m := range chat.Messages {
		ended := slices.ContainsFunc(c.faults, func(f Fault) bool {
			// A shutdown waits for running turns, but not for what an agent has yet to say.
			return (len(f.Interrupts) > 0 || f.Kind == DaemonTerminated) && f.strikes(chat, m.Later)
		})
		switch times := count(shown, func(s fake.Message) bool { return HasWord(s.Text, m.LaterWord()) }); {
		case times > 1:
			c.breach(Duplicate, chat, "the word after message %d showed %d times", m.N, times)
		case times == 1:
			c.Later++
		case m.Later != Span{} && !ended:
			c.breach(Lost, chat, "the word after message %d never showed", m.N)
		}
	}
}

func (c *checker) commands(chat *Chat, shown []fake.Message) {
	for _, reply := range slices.Compact(slices.Sorted(slices.Values(chat.Commands))) {
		sent := count(chat.Commands, func(other string) bool { return other == reply })
		// Some platforms show a code span's backticks.
		switch got := count(shown, func(m fake.Message) bool { return strings.Contains(strings.ReplaceAll(m.Text, "`", ""), reply) }); {
		case got < sent:
			c.breach(Lost, chat, "%d commands got %d replies with %q", sent, got, reply)
		case got > sent:
			c.breach(Duplicate, chat, "%d commands got %d replies with %q", sent, got, reply)
		default:
			c.Commands += sent
		}
	}
}

func (c *checker) schedule(s *Schedule, log []scripted.Prompt) {
	shown := c.distinct(&s.Chat, s.Shown)
	var runs int
	for _, prompt := range log {
		if !strings.Contains(prompt.Text, s.Word) {
			continue
		}
		if runs++; prompt.Cwd != s.Folder {
			c.breach(WrongFolder, &s.Chat, "the schedule ran in %s, not in %s", prompt.Cwd, s.Folder)
		}
	}
	ended := count(shown, s.Ends)
	if least := s.Surely.Minutes(); ended < least {
		c.breach(Lost, &s.Chat, "%d occurrences were due, and %d were answered or reported", least, ended)
	}
	if most := s.Possibly.Minutes(); runs > most {
		c.breach(RanTwice, &s.Chat, "%d occurrences ran %d times", most, runs)
	}
	if answers := count(shown, fake.Containing(s.Word)); answers > runs {
		c.breach(Duplicate, &s.Chat, "%d runs have %d answers", runs, answers)
	}
	c.Occurrences += ended
}

// Ends reports whether a message is the outcome of an occurrence.
func (s *Schedule) Ends(m fake.Message) bool {
	return OffersRetry(m) || strings.Contains(m.Text, s.Word)
}

// distinct leaves out each part that repeats the one before it, and checks that
// the repeat has a window. A chat's parts go out one at a time, so a repeat in a
// window always follows its original at once.
func (c *checker) distinct(chat *Chat, shown []fake.Message) (kept []fake.Message) {
	for i, m := range shown {
		if i == 0 || m.Text != shown[i-1].Text || !slices.Equal(m.Buttons, shown[i-1].Buttons) || acknowledgesPress(m) {
			kept = append(kept, m)
			continue
		}
		between := Span{shown[i-1].At, m.At}
		inWindow := slices.ContainsFunc(c.faults, func(f Fault) bool { return f.Repeats && f.strikes(chat, between) })
		if !inWindow || chat.Idempotent {
			c.breach(Duplicate, chat, "%.60q showed at %s and at %s", m.Text, between.From.Format(time.StampMilli), between.To.Format(time.StampMilli))
			continue
		}
		c.Duplicates++
	}
	return kept
}

// acknowledgesPress picks the only replies that can rightly be the same twice in a row.
func acknowledgesPress(m fake.Message) bool {
	leads := []string{"Allowed:", "Denied:", "That request has expired", "You have nothing to retry"}
	return slices.ContainsFunc(leads, func(lead string) bool { return strings.HasPrefix(m.Text, lead) })
}

// words joins messages so that it does not matter where an answer was split.
func words(shown []fake.Message) string {
	var all strings.Builder
	for _, m := range shown {
		all.WriteString(m.Text + " ")
	}
	// Where narration is not folded it is a quotation, and a later word may come in another's answer.
	return flatten(strings.Join(slices.DeleteFunc(strings.Fields(all.String()), func(word string) bool {
		return word == ">" || strings.HasPrefix(word, "later")
	}), " "))
}

func flatten(text string) string { return " " + strings.Join(strings.Fields(text), " ") + " " }

func count[T any](items []T, match func(T) bool) (n int) {
	for _, item := range items {
		if match(item) {
			n++
		}
	}
	return n
}

package permission

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/render"
	"github.com/chanfleet/chanfleet/worker/store"
)

const (
	// A question with more choices has no buttons for them.
	maxChoiceButtons = 10
	maxLabel         = 40

	// What can follow "/answer ID", besides an answer in words: the numbers of choices,
	// one to tick or untick, or a skip.
	pickMark = "#"
	tickMark = "+"
	skipMark = "#0"
)

func (c cards) questionText(q *agentpb.Question) string {
	var choices []string
	for i, choice := range q.GetChoices() {
		line := fmt.Sprintf("%d. %s", i+1, render.Escape(strings.Join(strings.Fields(c.label(q, i)), " ")))
		if about := choice.GetDescription(); about != "" && about != choice.GetLabel() {
			line += ": " + render.Escape(strings.Join(strings.Fields(about), " "))
		}
		choices = append(choices, line)
	}
	return prompttext.Paragraphs(render.Escape(q.GetIntro()), render.Escape(q.GetText()), strings.Join(choices, "\n"))
}

func (c cards) label(q *agentpb.Question, i int) string {
	if q.GetInput() == agentpb.Input_INPUT_BOOLEAN {
		return []string{c.T("Yes"), c.T("No")}[i]
	}
	return q.GetChoices()[i].GetLabel()
}

func (c cards) offerChoices(m *outbox.Message, r *request, picked []int32) {
	q, answer, deny := r.Asked.GetQuestion(), "/answer "+r.id(), "/deny "+r.id()
	m.Form = &chat.Form{Command: answer, Multiple: q.GetMultiple(), Text: typed(q)}
	// Ticks need a message that can be changed.
	buttons := len(q.GetChoices()) <= maxChoiceButtons && (!q.GetMultiple() || c.outbox.Capabilities().Revises)
	for i, choice := range q.GetChoices() {
		m.Form.Options = append(m.Form.Options, chat.Option{Label: c.mask(c.label(q, i)), Description: c.mask(choice.GetDescription())})
		label, mark := prompttext.OneLine(m.Form.Options[i].Label, maxLabel), pickMark
		if label == "" {
			label = strconv.Itoa(i + 1)
		}
		if slices.Contains(picked, int32(i)) {
			label = "✓ " + label
		}
		if q.GetMultiple() {
			mark = tickMark
		}
		if buttons {
			m.Buttons = append(m.Buttons, chat.Button{Label: label, Command: answer + " " + mark + strconv.Itoa(i+1)})
		}
	}
	if q.GetMultiple() && len(m.Buttons) > 0 {
		numbers := make([]string, len(picked))
		for i, index := range picked {
			numbers[i] = strconv.Itoa(int(index) + 1)
		}
		m.Buttons = append(m.Buttons, chat.Button{Label: c.T("Done"), Command: answer + " " + pickMark + strings.Join(numbers, ",")})
	}
	m.Footer = c.howToAnswer(q)
	if r.offers(bridge.Skip) {
		m.Buttons = append(m.Buttons, chat.Button{Label: c.T("Skip"), Command: answer + " " + skipMark})
		m.Footer += " " + c.T("%s skips this question.", render.Span(answer+" "+skipMark))
	}
	m.Buttons = append(m.Buttons, chat.Button{Label: c.T("Dismiss"), Command: deny})
	m.Footer += " " + c.T("%s gives no answer.", render.Span(deny))
}

func typed(q *agentpb.Question) bool {
	return q.GetInput() != agentpb.Input_INPUT_NONE && q.GetInput() != agentpb.Input_INPUT_BOOLEAN
}

func (c cards) howToAnswer(q *agentpb.Question) (how string) {
	switch input, choices := q.GetInput(), len(q.GetChoices()) > 0; {
	case choices && q.GetMultiple():
		how = c.T("Reply with the numbers of your choices, such as 1, 2.")
	case choices:
		how = c.T("Reply with the number of your choice.")
	case input == agentpb.Input_INPUT_INTEGER:
		how = c.T("Reply with a whole number.")
	case input == agentpb.Input_INPUT_NUMBER:
		how = c.T("Reply with a number.")
	default:
		how = c.T("Reply with your answer.")
	}
	if len(q.GetChoices()) > 0 && typed(q) {
		how += " " + c.T("You can also write an answer of your own.")
	}
	if q.Minimum == nil && q.Maximum == nil {
		return how
	}
	bounds := bound(q.Minimum) + "…" + bound(q.Maximum)
	if q.GetInput() == agentpb.Input_INPUT_TEXT && len(q.GetChoices()) == 0 {
		return how + " " + c.T("It takes %s characters.", bounds)
	}
	return how + " " + c.T("It takes %s.", bounds)
}

func bound(n *float64) string {
	if n == nil {
		return ""
	}
	return strconv.FormatFloat(*n, 'f', -1, 64)
}

// readAnswer takes a choice by its label or number, or else text if the question takes that.
func readAnswer(q *agentpb.Question, text string) (picked []int32, own string, ok bool) {
	text = strings.TrimSpace(text)
	marked, isMarked := strings.CutPrefix(text, pickMark)
	if picked = byNumber(q, marked); isMarked && picked != nil {
		return picked, "", true
	}
	if byName := byLabel(q, text); byName != nil {
		return byName, "", true
	}
	if picked != nil {
		return picked, "", true
	}
	_, err := strconv.ParseFloat(text, 64)
	return nil, text, text != "" && (q.GetInput() == agentpb.Input_INPUT_TEXT || typed(q) && err == nil)
}

func isComma(r rune) bool { return strings.ContainsRune(",，、", r) }

func byNumber(q *agentpb.Question, text string) (picked []int32) {
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return isComma(r) || unicode.IsSpace(r) }) {
		n, err := strconv.ParseUint(strings.TrimSuffix(normalize(word), "."), 10, 31)
		if err != nil || n < 1 || int(n) > len(q.GetChoices()) {
			return nil
		}
		picked = append(picked, int32(n-1))
	}
	if len(picked) > 1 && !q.GetMultiple() {
		return nil
	}
	return picked
}

func byLabel(q *agentpb.Question, text string) (picked []int32) {
	index := func(text string) int32 {
		text = strings.TrimSpace(text)
		i := slices.IndexFunc(q.GetChoices(), func(c *agentpb.Choice) bool { return strings.EqualFold(c.GetLabel(), text) })
		if said := verdict(text); i < 0 && said != "" {
			i = slices.IndexFunc(q.GetChoices(), func(c *agentpb.Choice) bool { return verdict(c.GetLabel()) == said })
		}
		return int32(i)
	}
	if i := index(text); i >= 0 {
		return []int32{i}
	}
	if !q.GetMultiple() {
		return nil
	}
	for _, label := range strings.FieldsFunc(text, isComma) {
		if picked = append(picked, index(label)); picked[len(picked)-1] < 0 {
			return nil
		}
	}
	return picked
}

func answerText(q *agentpb.Question, o *agentpb.Outcome) string {
	var labels []string
	for _, i := range o.GetPicked() {
		labels = append(labels, q.GetChoices()[i].GetLabel())
	}
	return strings.Join(labels, ", ") + o.GetText()
}

// answer runs /answer.
func (p *Prompter) answer(ctx context.Context, call command.Call, r *request, text string) (command.Reply, error) {
	q, outcome := r.Asked.GetQuestion(), answerBy(call.Message.Sender, bridge.Answer)
	if q == nil {
		return call.Say("That is no question. Reply yes or no.")
	}
	if number, tick := strings.CutPrefix(text, tickMark); tick && call.Message.Pressed && q.GetMultiple() && byNumber(q, number) != nil {
		return command.Reply{}, p.tick(r, byNumber(q, number)[0])
	}
	var ok bool
	if text == skipMark && r.offers(bridge.Skip) {
		outcome.Choice = bridge.Skip
	} else if call.Message.Pressed && !strings.HasPrefix(text, pickMark) { // It is from a form's field for an answer of one's own.
		outcome.Text = text
	} else if outcome.Picked, outcome.Text, ok = readAnswer(q, text); !ok || text == pickMark {
		return command.Reply{Text: p.cards.howToAnswer(q)}, nil
	}
	if p.find(r.id()) == nil {
		return p.answerLate(call, r, outcome)
	}
	if accepted, err := p.Turns.Answer(ctx, r.Asked, outcome); accepted || err != nil {
		return command.Reply{}, err
	}
	switch pending, err := p.Turns.Pending(ctx, r.Asked); {
	case err != nil:
		return command.Reply{}, err
	case pending:
		return call.Say("The agent cannot take that answer. %s", p.cards.howToAnswer(q))
	}
	return expired(call)
}

// tick adds a choice to the selection, or takes it out, and shows that on the buttons.
func (p *Prompter) tick(r *request, choice int32) error {
	p.mu.Lock()
	if i := slices.Index(r.picked, choice); i >= 0 {
		r.picked = slices.Delete(r.picked, i, i+1)
	} else {
		r.picked = append(r.picked, choice)
	}
	picked := slices.Sorted(slices.Values(r.picked))
	p.mu.Unlock()
	reply := p.Outbox.RenderRevision(p.cards.card(r, 0, p.cards.body(r.Asked, 0).text, picked), "")
	return p.Env.DB.Write(func(tx *store.Tx) error {
		var open bool
		if err := tx.Row("SELECT shown != '{}' FROM permissions WHERE channel = ? AND id = ?", p.Env.Channel, r.id()).Scan(&open); !open {
			return err // The card shows its outcome by now.
		}
		return p.Outbox.Post(tx, reply)
	})
}

// answerLate takes the answer to a question that has outlasted its turn, as a message.
func (p *Prompter) answerLate(call command.Call, r *request, outcome *agentpb.Outcome) (command.Reply, error) {
	q, replies := r.Asked.GetQuestion(), p.cards.settled(r, r.Asked, outcome)
	return command.Reply{}, p.Env.DB.Write(func(tx *store.Tx) error {
		err := errors.Join(p.close(tx, r, false), p.post(tx, replies))
		if err != nil || outcome.GetChoice() != bridge.Answer {
			return err
		}
		return p.Turns.Submit(tx, followUp(call, r, fmt.Sprintf("To your question %q: %s", q.GetText(), answerText(q, outcome))))
	})
}

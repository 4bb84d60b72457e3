package interaction

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/proto/agentpb"
)

// form asks its questions one after the other, and answers the agent once.
type form struct {
	fields []*field
	// next is the index of the field that is being asked.
	next int
	// result encodes the form's ending for the agent.
	result func(action) (json.RawMessage, error)
}

// action is how a form ended, in the protocol's words.
type action string

const (
	accept  action = "accept"
	decline action = "decline"
	cancel  action = "cancel"
)

// field is a question, and then also its answer.
type field struct {
	question *agentpb.Question
	required bool

	picked []int32
	text   string
}

func (f *field) answered() bool { return len(f.picked) > 0 || f.text != "" }

func (f *form) Describe(bool) *agentpb.Interaction {
	current := f.fields[f.next]
	question := proto.CloneOf(current.question)
	question.Number, question.Count = int32(f.next+1), int32(len(f.fields))
	choices := []string{bridge.Answer, bridge.Deny}
	if !current.required && f.next+1 < len(f.fields) {
		choices = append(choices, bridge.Skip)
	}
	return &agentpb.Interaction{Kind: agentpb.InteractionKind_INTERACTION_KIND_QUESTION, Title: question.GetText(), Choices: choices, Question: question}
}

// Decided is never true: no approval mode knows the answer.
func (*form) Decided() (string, bool) { return "", false }

func (f *form) Resolve(outcome *agentpb.Outcome) (json.RawMessage, error) {
	switch current := f.fields[f.next]; outcome.GetChoice() {
	case "":
		if !current.question.GetAsync() || outcome.GetBy() != agentpb.SettledBy_SETTLED_BY_TURN_END {
			return f.result(cancel)
		}
		// Its answer can still come as a message, so the other questions are shown as well.
		if f.next+1 == len(f.fields) && !slices.ContainsFunc(f.fields, (*field).answered) {
			return f.result(cancel)
		}
	case bridge.Deny:
		return f.finish()
	case bridge.Skip:
		if current.required {
			return nil, ErrInvalidOption
		}
	case bridge.Answer:
		picked, text := slices.Compact(slices.Sorted(slices.Values(outcome.GetPicked()))), strings.TrimSpace(outcome.GetText())
		if !fits(current.question, picked, text) {
			return nil, ErrInvalidOption
		}
		current.picked, current.text = picked, text
	default:
		return nil, ErrInvalidOption
	}
	if f.next+1 == len(f.fields) {
		return f.finish()
	}
	f.next++
	return nil, nil
}

// finish never passes off an empty or incomplete form as an answer.
func (f *form) finish() (json.RawMessage, error) {
	missing := slices.ContainsFunc(f.fields, func(f *field) bool { return f.required && !f.answered() })
	if missing || !slices.ContainsFunc(f.fields, (*field).answered) {
		return f.result(decline)
	}
	return f.result(accept)
}

// fits checks an answer. A question's bounds are those of a number, of a text's length, or
// of how many choices are picked.
func fits(q *agentpb.Question, picked []int32, text string) bool {
	within := func(n float64) bool {
		return (q.Minimum == nil || n >= q.GetMinimum()) && (q.Maximum == nil || n <= q.GetMaximum())
	}
	if n := len(picked); n > 0 {
		return text == "" && picked[0] >= 0 && int(picked[n-1]) < len(q.GetChoices()) &&
			(q.GetMultiple() && within(float64(n)) || !q.GetMultiple() && n == 1)
	}
	switch number, err := strconv.ParseFloat(text, 64); q.GetInput() {
	case agentpb.Input_INPUT_TEXT:
		return text != "" && (len(q.GetChoices()) > 0 || within(float64(utf8.RuneCountInString(text))))
	case agentpb.Input_INPUT_NUMBER, agentpb.Input_INPUT_INTEGER:
		// Past 2^53 a number would reach the agent rounded.
		return err == nil && math.Abs(number) <= 1<<53 && within(number) && (q.GetInput() == agentpb.Input_INPUT_NUMBER || number == math.Trunc(number))
	default:
		return false
	}
}

package interaction

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/sessionlog"
)

const timeout = 10 * time.Minute

// asker is an agent's side of one turn.
type asker struct {
	*Pending
	t       *testing.T
	policy  Policy
	results chan string
}

func newAsker(t *testing.T) *asker {
	span := sessionlog.New(new(redact.Set), 0).Begin("turn")
	a := &asker{Pending: NewPending("turn", NewIDs(), timeout, span), t: t, policy: Policy{Dir: "/nowhere"}, results: make(chan string, 8)}
	t.Cleanup(a.Close)
	return a
}

func (a *asker) send(ctx context.Context, method, params string) {
	reply := func(result json.RawMessage, err error) { a.results <- fmt.Sprint(string(result), " ", err) }
	a.Add(acp.Request{Method: method, Params: params, Context: ctx, Reply: reply}, Context{Policy: a.policy, Tool: func(tool acp.Tool) acp.Tool { return tool }})
}

func (a *asker) permit(call string) {
	a.send(a.t.Context(), acp.MethodPermission, `{"toolCall":`+call+`,"options":[{"optionId":"yes","kind":"allow_once"},{"optionId":"no","kind":"reject_once"}]}`)
}

func (a *asker) elicit(schema string) {
	a.send(a.t.Context(), acp.MethodElicit, `{"mode":"form","message":"Well?","requestedSchema":`+schema+`}`)
}

func (a *asker) answer(outcome *agentpb.Outcome) error {
	outcome.By = agentpb.SettledBy_SETTLED_BY_ANSWER
	return a.Answer(a.List()[0].GetId(), outcome)
}

func (a *asker) got(want string) {
	a.t.Helper()
	select {
	case got := <-a.results:
		if got != want+" <nil>" {
			a.t.Errorf("the agent got %s, want %s", got, want)
		}
	default:
		a.t.Errorf("the agent got nothing, want %s", want)
	}
}

func pick(choices ...int32) *agentpb.Outcome {
	return &agentpb.Outcome{Choice: bridge.Answer, Picked: choices}
}

func write(text string) *agentpb.Outcome { return &agentpb.Outcome{Choice: bridge.Answer, Text: text} }

func choose(choice string) *agentpb.Outcome { return &agentpb.Outcome{Choice: choice} }

const (
	allowed   = `{"outcome":{"outcome":"selected","optionId":"yes"}}`
	refused   = `{"outcome":{"outcome":"selected","optionId":"no"}}`
	cancelled = `{"outcome":{"outcome":"cancelled"}}`

	// These are as Claude 0.117, Codex 2.14 and Qwen 0.24 build them.
	claudeForm = `{"properties":{
		"question_0":{"type":"string","oneOf":[{"const":"Red","title":"Red"},{"const":"Blue","title":"Blue"}]},"question_0_custom":{"type":"string","title":"Other"},
		"question_1":{"type":"array","items":{"anyOf":[{"const":"A"},{"const":"B"}]}},"question_1_custom":{"type":"string","title":"Other"}}}`
	codexForm = `{"required":["q"],"properties":{
		"q":{"type":"string","oneOf":[{"const":"Red"},{"const":"None of the above","description":"Provide a different answer in the note field."}]},
		"q_note":{"type":"string","_meta":{"codex":{"questionId":"q","role":"user_note"}}}}}`
	qwenCall = `{"_meta":{"qwenInteractionKind":"user_question","qwenQuestions":[
		{"question":"Extras?","multiSelect":true,"options":[{"label":"A"},{"label":"B"}]},{"question":"Name?","options":[{"label":"C"}]}]}}`
)

func TestFormsGetTheirAnswers(t *testing.T) {
	type answers = []*agentpb.Outcome
	for name, c := range map[string]struct {
		schema  string
		answers answers
		want    string
	}{
		"choices":         {claudeForm, answers{pick(1), pick(1, 0, 1)}, `{"action":"accept","content":{"question_0":"Blue","question_1":["A","B"]}}`},
		"an own answer":   {claudeForm, answers{choose(bridge.Skip), write("C")}, `{"action":"accept","content":{"question_1_custom":"C"}}`},
		"half":            {claudeForm, answers{pick(0), choose(bridge.Deny)}, `{"action":"accept","content":{"question_0":"Red"}}`},
		"nothing":         {claudeForm, answers{choose(bridge.Skip), choose(bridge.Deny)}, `{"action":"decline"}`},
		"a note":          {codexForm, answers{write("Green")}, `{"action":"accept","content":{"q":"None of the above","q_note":"Green"}}`},
		"a missing field": {`{"required":["b"],"properties":{"a":{},"b":{}}}`, answers{write("x"), choose(bridge.Deny)}, `{"action":"decline"}`},
		"types": {
			`{"properties":{"z":{"type":"boolean"},"y":{"type":"number"},"x":{"type":"integer","enum":[5,7]}}}`,
			answers{pick(1), write("1.50"), pick(1)}, `{"action":"accept","content":{"x":7,"y":1.5,"z":false}}`,
		},
		"confirmed":     {`{}`, answers{pick(0)}, `{"action":"accept","content":{}}`},
		"not confirmed": {`{}`, answers{pick(1)}, `{"action":"decline"}`},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAsker(t)
			a.policy.Mode = config.ApprovalYolo
			a.elicit(c.schema)
			for _, answer := range c.answers {
				if err := a.answer(answer); err != nil {
					t.Fatal(err)
				}
			}
			a.got(c.want)
		})
	}
}

func TestAnAnswerThatDoesNotFitLeavesTheQuestionOpen(t *testing.T) {
	for property, wrong := range map[string][]*agentpb.Outcome{
		`{"enum":["a","b"]}`:                                       {pick(), pick(2), pick(-1), pick(0, 1), write("c"), choose(bridge.Allow), choose(bridge.Skip)},
		`{"type":"integer","minimum":1,"maximum":9}`:               {write("0"), write("10"), write("1.5"), write("NaN"), write("two")},
		`{"type":"number"}`:                                        {write("Inf"), write("NaN")},
		`{"type":"string","maxLength":2}`:                          {write(" "), write("abc")},
		`{"type":"array","minItems":2,"items":{"enum":["a","b"]}}`: {pick(0)},
	} {
		a := newAsker(t)
		a.elicit(`{"required":["x"],"properties":{"x":` + property + `}}`)
		for _, answer := range wrong {
			if err := a.answer(answer); !errors.Is(err, ErrInvalidOption) {
				t.Fatalf("%s takes %v: %v", property, answer, err)
			}
		}
	}
}

func TestQwensQuestionsAreAnsweredBesideTheApproval(t *testing.T) {
	a := newAsker(t)
	a.policy.Mode = config.ApprovalPlan
	a.permit(qwenCall)
	if err := errors.Join(a.answer(pick(0, 1)), a.answer(write("Mine"))); err != nil {
		t.Fatal(err)
	}
	a.got(`{"outcome":{"outcome":"selected","optionId":"yes"},"answers":{"0":"A, B","1":"Mine"}}`)
}

func TestNoAnswerIsNeverAnEmptyOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAsker(t)
		a.elicit(claudeForm)
		time.Sleep(timeout - time.Second)
		_ = a.answer(pick(0))
		time.Sleep(timeout - time.Second)
		if len(a.List()) != 1 {
			t.Fatal("the second question does not have a time limit of its own")
		}
		time.Sleep(2 * time.Second)
		a.got(`{"action":"cancel"}`)

		a.permit(qwenCall)
		time.Sleep(2 * timeout)
		a.got(cancelled)
		a.elicit(codexForm)
		a.Close()
		a.got(`{"action":"cancel"}`)
	})
}

func TestTheAgentWithdrawsARequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAsker(t)
		ctx, withdraw := context.WithCancel(t.Context())
		a.send(ctx, acp.MethodPermission, `{"toolCall":{"title":"a"},"options":[{"optionId":"no","kind":"reject_once"}]}`)
		a.permit(`{"title":"b"}`)
		withdraw()
		synctest.Wait()
		a.got(cancelled)
		if open := a.List(); len(open) != 1 || open[0].GetTitle() != "b" {
			t.Errorf("open are %v", open)
		}
	})
}

func TestAllowingATurnsEditsCoversOnlyOrdinaryFilesInside(t *testing.T) {
	a := newAsker(t)
	edit := func(path string) { a.permit(`{"kind":"edit","rawInput":{"path":"` + path + `"}}`) }
	edit("a")
	edit("b")
	if err := a.answer(choose(bridge.AllowEdits)); err != nil {
		t.Fatal(err)
	}
	edit("c")
	for range 3 {
		a.got(allowed)
	}
	edit("/etc/hosts")
	edit(".env")
	a.permit(`{"kind":"execute","rawInput":{"command":"ls"}}`)
	if err := a.answer(choose(bridge.AllowEdits)); len(a.List()) != 3 || !errors.Is(err, ErrInvalidOption) {
		t.Errorf("open are %v, after %v", a.List(), err)
	}
	a.policy.Mode = config.ApprovalPlan
	edit("d")
	a.got(refused)
}

func TestAClientOfTheAPIGetsOnlyPermissions(t *testing.T) {
	a := newAsker(t)
	a.policy.PermissionsOnly = true
	a.elicit(claudeForm)
	a.permit(qwenCall)
	if got, open := <-a.results, a.List(); got != " Method not found" || len(open) != 1 || open[0].GetQuestion() != nil {
		t.Errorf("the agent got %q, and open are %v", got, open)
	}
}

package permission

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/store"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

func team() config.Access {
	return config.Access{Approvals: config.ApprovalsOperators, Operators: []string{operator}}
}

func TestATimeoutShowsOnTheRequestAndReadsAsARefusal(t *testing.T) {
	scenario(t, able(), config.Access{}, func(t *testing.T, r *rig) {
		work := r.turnOf("ann")
		result := r.run(work, "make")
		button := direct("ann", r.shown("ann", 1)[0].Buttons[0].Command)
		time.Sleep(timeout)
		r.end(work)
		shown := r.shown("ann", 2)
		r.has(result(), "refused")
		r.has(shown[0].Text, "Nobody answered in time", "make")
		r.has(shown[1].Text, "stopped after the refusal")
		if len(shown[0].Buttons) > 0 {
			t.Error("the request keeps its buttons")
		}
		next := r.run(r.turnOf("ann"), "make")
		r.has(r.receive(button), "expired")
		r.has(r.say("ann", strings.Replace(button.Text, "approve", "deny", 1)), "expired")
		r.has(r.say("ann", "/approve if it is safe"), "Nothing was approved")
		r.has(next())
	})
}

func TestAnOutcomeFollowsItsRequestThroughAnOutage(t *testing.T) {
	scenario(t, able(), config.Access{}, func(_ *testing.T, r *rig) {
		work := r.turnOf("ann")
		r.platform.fail(errors.New("down"), nil)
		r.run(work, "make")
		time.Sleep(2 * timeout)
		r.platform.fail(nil, nil)
		time.Sleep(time.Minute)
		r.has(r.shown("ann", 1)[0].Text, "Nobody answered in time")
	})
}

func TestANoteStandsInForAnEditWhereItIsNews(t *testing.T) {
	for _, revises := range []bool{false, true} {
		can := able()
		can.Revises = revises
		scenario(t, can, config.Access{}, func(_ *testing.T, r *rig) {
			r.platform.fail(nil, &chat.Error{Fault: chat.Refused, Err: errors.New("too old")})
			work := r.turnOf("ann")
			r.run(work, "make a")
			r.say("ann", "ok")
			r.run(work, "make b")
			time.Sleep(timeout)
			r.has(r.shown("ann", 3)[2].Text, "Nobody answered in time", "make b")
		})
	}
}

func TestOnlyABareYesApproves(t *testing.T) {
	for text, want := range map[string]string{
		"Yes": "ran", " OK! ": "ran", "ｙｅｓ": "ran", "允许。": "ran", "👍": "ran", "No.": "refused", "不行": "refused",
		"yes?": "refused", "yes but not that folder": "refused", "yesterday": "refused", "好的，但是别删": "refused", "/compact": "",
	} {
		scenario(t, able(), config.Access{}, func(t *testing.T, r *rig) {
			work := r.turnOf("ann")
			result := r.run(work, "make")
			r.say("ann", text)
			if got := result(); !strings.Contains(got, want) || want == "" && got != "" {
				t.Errorf("%q gives %q, want %q", text, got, want)
			}
			r.end(work)
			if reached := strings.Contains(r.daemon.latest().prompt, text); reached != (verdict(text) == "") {
				t.Errorf("%q reached the agent: %v", text, reached)
			}
		})
	}
}

func TestAYesThatCannotMeanTheRequestLeavesItOpen(t *testing.T) {
	scenario(t, able(), config.Access{}, func(_ *testing.T, r *rig) {
		work, early := r.turnOf("ann"), direct("ann", "yes")
		time.Sleep(5 * time.Second)
		result := r.run(work, "make")
		forward, bystander := direct("ann", ""), direct("bob", "yes")
		forward.Forwarded, bystander.Reply = []chat.Quote{{Text: "yes"}}, early.Reply
		for _, m := range []chat.Envelope{early, forward, bystander} {
			r.receive(m)
			r.has(result())
		}
	})
}

func TestOnlyARequestThatHasArrivedIsAnsweredWithoutItsID(t *testing.T) {
	for _, fault := range []chat.Fault{chat.Held, chat.Passing, chat.Unconfirmed, chat.Refused} {
		for _, text := range []string{"ok", "/approve", "/approve-always", "anyone there?"} {
			scenario(t, able(), config.Access{}, func(t *testing.T, r *rig) {
				work := r.turnOf("ann")
				r.platform.fail(&chat.Error{Fault: fault, Err: errors.New("not now")}, nil)
				result := r.run(work, "make")
				if r.say("ann", text); result() != "" {
					t.Errorf("after fault %v, %q gives %s", fault, text, result())
				}
			})
		}
	}
}

func TestAYesFromAnOutageDoesNotAnswerTheRequestThatOvertakesIt(t *testing.T) {
	scenario(t, able(), config.Access{}, func(_ *testing.T, r *rig) {
		work := r.turnOf("ann")
		r.platform.fail(errors.New("down"), nil)
		result := r.run(work, "make")
		blind := direct("ann", "ok")
		time.Sleep(5 * time.Second)
		r.platform.fail(nil, nil)
		time.Sleep(time.Minute)
		r.shown("ann", 1)
		r.receive(blind)
		r.has(result())
		r.say("ann", "ok")
		r.has(result(), "ran")
	})
}

func TestAMemberHearsThatNoOperatorHasTheirRequest(t *testing.T) {
	scenario(t, able(), team(), func(_ *testing.T, r *rig) {
		r.platform.closed = operator
		result := r.run(r.turnOf("ann"), "make")
		shown := r.shown("ann", 2)
		r.has(shown[1].Text, "has not reached an operator", shown[0].Buttons[0].Command)
		r.say(operator, "ok")
		r.has(result())
	})
}

func TestAPlatformsSlowClockDoesNotVoidAYes(t *testing.T) {
	scenario(t, able(), config.Access{}, func(_ *testing.T, r *rig) {
		say := func(text string) {
			m := direct("ann", text)
			m.Sent = m.Sent.Add(-40 * time.Second)
			r.receive(m)
		}
		say("work")
		result := r.run(r.daemon.latest(), "make")
		say("yes")
		r.has(result(), "ran")
	})
}

func TestAYesAmongSeveralRequestsHasToSayWhich(t *testing.T) {
	scenario(t, able(), config.Access{}, func(_ *testing.T, r *rig) {
		work := r.turnOf("ann")
		a, b := r.run(work, "make a"), r.run(work, "make b")
		r.has(r.say("ann", "yes"), "Several requests", "make a", "make b")
		reply := direct("ann", "yes")
		reply.Quote = &chat.Quote{Text: r.shown("ann", 2)[1].Text}
		r.receive(reply)
		r.has(a())
		r.has(b(), "ran")
	})
}

func TestAnOperatorsYesToTheirOwnAgentApprovesNothingForAMember(t *testing.T) {
	scenario(t, able(), team(), func(_ *testing.T, r *rig) {
		own, work := r.turnOf(operator), r.turnOf("ann")
		first := r.run(work, "make a")
		r.say(operator, "yes")
		r.has(first(), "ran")
		second := r.run(work, "make b")
		r.end(own)
		r.say(operator, "yes")
		r.has(second())
		r.has(r.daemon.latest().prompt, "yes")
	})
}

func TestAMembersRequestWaitsInPlaceWithoutDirectChats(t *testing.T) {
	can := able()
	can.Proactive = false
	scenario(t, can, team(), func(_ *testing.T, r *rig) {
		result := r.run(r.turnOf("ann"), "make")
		card := r.shown("ann", 1)[0]
		r.has(card.Text, "waits for an operator, who can reply /approve ")
		r.shown(operator, 0)
		r.say(operator, card.Buttons[0].Command)
		r.has(result(), "ran")
	})
}

func TestAnUnattendedRequestNamesItsSource(t *testing.T) {
	scenario(t, able(), config.Access{}, func(_ *testing.T, r *rig) {
		hook := turn.Request{Origin: turn.FromWebhook, Conversation: conversation.Conversation{Key: store.Key("webhook", "ci", "ann", "")}, Message: direct("ann", "x")}
		result := r.run(r.start(hook), "make")
		r.has(r.shown("ann", 1)[0].Text, "For the webhook ci", "Only an operator")
		r.has(r.say("ann", "/approve"), "or an operator")
		r.has(result())

		job := turn.Request{Origin: turn.FromSchedule, Conversation: conversation.Conversation{Key: "job"}, Message: direct("bob", "x")}
		job.Message.ID = "nightly@1"
		result = r.run(r.start(job), "make")
		r.has(r.shown("bob", 1)[0].Text, "For the schedule nightly of bob")
		r.say("bob", "yes")
		r.has(result(), "ran")
	})
}

func TestGrants(t *testing.T) {
	scenario(t, able(), config.Access{}, func(_ *testing.T, r *rig) {
		work := r.turnOf(operator)
		waiting := r.run(work, "go test ./a")
		r.has(r.say(operator, "/grants add go * x"), "A pattern is one plain command")
		r.say(operator, "/grants add go test *")
		r.has(waiting(), "ran")
		r.has(r.run(work, "go test ./b")(), "ran")
		r.has(r.shown(operator, 1)[0].Text, "Allowed by a grant")

		member := r.turnOf("ann")
		r.has(r.run(member, "go test ./b")())
		r.say("ann", "/approve-always")
		r.has(r.run(member, "go test ./b")(), "ran")
		r.has(r.say("ann", "/grants revoke 1"), "no such grant")
		r.grants.operatorsOnly = true
		r.has(r.say("ann", "/grants"), "no grants")
		r.has(r.run(member, "go test ./b")())

		r.has(r.say(operator, "/grants revoke all"), "Revoked", "go test *")
		r.has(r.run(work, "go test ./b")())
	})
}

func TestNothingIsCutUnmarked(t *testing.T) {
	scenario(t, able(), config.Access{}, func(_ *testing.T, r *rig) {
		all := func(in chat.ID) (text string) {
			for _, part := range r.shown(in, -1) {
				text += part.Text + "\n"
			}
			return text
		}
		r.run(r.turnOf("ann"), "echo "+strings.Repeat("word ", 1000)+"; touch tail")
		r.say("ann", "no")
		r.has(all("ann"), "; touch tail", "Denied by ann")

		r.permit(r.turnOf("bob"), fmt.Sprintf(`{"kind":"edit","rawInput":{"path":"a","content":%q}}`, strings.Repeat("123456\n", 3000)))
		shown := strings.Count(all("bob"), "+123456")
		r.has(all("bob"), fmt.Sprintf("The other %d lines", 3000-shown))
	})
}

func TestARequestSaysWhatHappensToAFile(t *testing.T) {
	const big = `"locations":[{"path":"big.txt"}]`
	for call, want := range map[string][]string{
		`{"kind":"read","title":"Read /etc/hosts","rawInput":{"file_path":"/etc/hosts"}}`:                 {"Read /etc/hosts"},
		`{"kind":"edit","title":"Edit files",` + big + `}`:                                                {"Edit files", "Changes or deletes", "big.txt"},
		`{"kind":"edit",` + big + `,"content":[{"type":"diff","path":"new","newText":"x"}]}`:              {"Creates", "Changes or deletes", "big.txt"},
		`{"kind":"edit","rawInput":{"path":"/big","old_string":"a","new_string":"b","replace_all":true}}`: {"-a", "+b", "replace_all: true"},
	} {
		scenario(t, able(), config.Access{}, func(_ *testing.T, r *rig) {
			r.permit(r.turnOf("ann"), call)
			r.has(r.shown("ann", 1)[0].Text, want...)
		})
	}
}

func TestQuestionsThatOutlastTheirTurnAreAnsweredByAMessage(t *testing.T) {
	scenario(t, able(), config.Access{}, func(_ *testing.T, r *rig) {
		work := r.turnOf("ann")
		r.ask(work, acp.MethodElicit, `{"_meta":{"codex":{"delivery":"async"}},"requestedSchema":{"properties":{
			"a":{"title":"Colour?","enum":["Red","Blue"]},"b":{"title":"Size?","enum":["S","M"]}}}}`)
		r.end(work)
		press := direct("ann", r.shown("ann", 3)[1].Buttons[1].Command)
		press.Pressed = true
		r.receive(press)
		r.has(r.daemon.latest().prompt, `"Size?": M`)
		r.has(r.shown("ann", 3)[1].Text, "Answered by ann: M")
		r.has(r.receive(press), "expired")
	})
}

func TestReadAnswer(t *testing.T) {
	question := func(input agentpb.Input, multiple bool, labels ...string) *agentpb.Question {
		q := &agentpb.Question{Input: input, Multiple: multiple}
		for _, label := range labels {
			q.Choices = append(q.Choices, &agentpb.Choice{Label: label})
		}
		return q
	}
	closed, sizes := question(agentpb.Input_INPUT_NONE, false, "Red", "Blue"), question(agentpb.Input_INPUT_NONE, false, "2", "1")
	several, yesNo := question(agentpb.Input_INPUT_TEXT, true, "Auth", "Cache", "Mail"), question(agentpb.Input_INPUT_BOOLEAN, false, "Yes", "No")
	for _, c := range []struct {
		q      *agentpb.Question
		text   string
		picked []int32
		own    bool
	}{
		{closed, "blue", []int32{1}, false}, {closed, "２", []int32{1}, false}, {closed, "3", nil, false}, {closed, "1 2", nil, false}, {closed, "yes", nil, false},
		{sizes, "2", []int32{0}, false}, {sizes, "#2", []int32{1}, false},
		{several, "1，3", []int32{0, 2}, false}, {several, "mail, auth", []int32{2, 0}, false}, {several, "mail, but later", nil, true}, {several, "#12 first", nil, true},
		{yesNo, "好的", []int32{0}, false}, {yesNo, "nope", []int32{1}, false}, {yesNo, "yes, but", nil, false},
		{question(agentpb.Input_INPUT_NUMBER, false), "1.5", nil, true}, {question(agentpb.Input_INPUT_NUMBER, false), "why?", nil, false},
	} {
		if picked, _, ok := readAnswer(c.q, c.text); !slices.Equal(picked, c.picked) || ok != (c.own || c.picked != nil) {
			t.Errorf("%q gives %v, %v", c.text, picked, ok)
		}
	}
}

func TestANumberInAFormsOwnFieldIsNoChoice(t *testing.T) {
	scenario(t, able(), config.Access{}, func(_ *testing.T, r *rig) {
		work := r.turnOf("ann")
		for i, c := range []struct{ submitted, want string }{{"2", `"0":"2"`}, {"#2", `"0":"five"`}} {
			result := r.permit(work, `{"_meta":{"qwenInteractionKind":"user_question"},
				"rawInput":{"questions":[{"question":"Replicas?","options":[{"label":"three"},{"label":"five"}]}]}}`)
			form := direct("ann", r.shown("ann", i+1)[i].Form.Command+" "+c.submitted)
			form.Pressed = true
			r.receive(form)
			r.has(result(), c.want)
		}
	})
}

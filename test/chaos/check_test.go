package chaos_test

import (
	"slices"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/test/chaos"
	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/scripted"
	"github.com/chanfleet/chanfleet/worker/chat"
)

func second(n int64) time.Time { return time.Unix(n, 0) }

func span(from, to int64) chaos.Span { return chaos.Span{From: second(from), To: second(to)} }

func said(at int64, text string) fake.Message { return fake.Message{Text: text, At: second(at)} }

func ran(text string) scripted.Prompt { return scripted.Prompt{Text: text, Cwd: "/repo"} }

// soundRecord has one of each good outcome: 1 is steered away by 2, which is answered
// in three parts, one of them repeated across a kill; 3 is interrupted; 4 is answered.
func soundRecord() chaos.Record {
	message := func(n, burst int, at int64, body string) chaos.Message {
		return chaos.Message{N: n, Sender: "ann", Burst: burst, Folder: "/repo", At: second(at), Body: body}
	}
	last := message(4, 1, 30, "")
	last.Sender = "bob"
	notice := said(22, "This was interrupted by a restart.")
	notice.Buttons = []chat.Button{{Label: "Retry", Command: "/retry abc"}}
	return chaos.Record{
		Chats: []*chaos.Chat{{
			Name: "ops/1", Channel: "ops", Steers: true, Commands: []string{"Cleared."},
			Messages: []chaos.Message{message(1, 0, 1, ""), message(2, 0, 2, "a b c"), message(3, 1, 20, ""), last},
			Shown: []fake.Message{
				said(3, "start2 a"), said(4, "b"), said(6, "b"), said(7, "c end2"), said(10, "Cleared."), notice, said(31, "start4 end4"),
			},
			Reshown: []fake.Message{said(200, "start3 end3")},
		}},
		Schedules: []*chaos.Schedule{{
			Chat: chaos.Chat{Name: "ops/2", Channel: "ops", Shown: []fake.Message{said(61, "tick-1"), said(121, "tick-2")}},
			Word: "tick", Folder: "/repo", Surely: span(1, 130), Possibly: span(0, 131),
		}},
		Ran:   []scripted.Prompt{ran("start1"), ran("start2"), ran("start3"), ran("start4"), ran("tick"), ran("tick")},
		Reran: []scripted.Prompt{ran("start3")},
		Faults: []chaos.Fault{
			{Kind: "worker killed", Span: span(5, 5), Channels: []string{"ops"}, Repeats: true},
			{Kind: "daemon killed", Span: span(21, 21), Channels: []string{"ops"}, Interrupts: []chaos.Notice{chaos.DaemonEnded}},
		},
	}
}

func TestCheckerCountsASoundRun(t *testing.T) {
	v := chaos.Check(soundRecord())
	if got := []int{v.Answered, v.Interrupted, v.Steered, v.Commands, v.Occurrences, v.Duplicates}; v.Breaches != nil || !slices.Equal(got, []int{2, 1, 1, 1, 2, 1}) {
		t.Errorf("got %+v", v)
	}
}

// scene is a sound record, with its chat and its schedule at hand.
type scene struct {
	*chaos.Record
	*chaos.Chat
	job *chaos.Schedule
}

func (s scene) hide(i int) { s.Shown = slices.Delete(s.Shown, i, i+1) }

func TestCheckerCatchesPlantedFaults(t *testing.T) {
	for rule, plants := range map[chaos.Rule]map[string]func(scene){
		chaos.Lost: {
			"no answer":                       func(s scene) { s.hide(6) },
			"a middle part is missing":        func(s scene) { s.hide(1); s.hide(1) },
			"parts are swapped":               func(s scene) { s.Shown[0].Text, s.Shown[3].Text = s.Shown[3].Text, s.Shown[0].Text },
			"Retry does nothing":              func(s scene) { s.Reran, s.Reshown = nil, nil },
			"steered by someone else":         func(s scene) { s.Messages[0].Sender = "bob" },
			"steered in a mode that queues":   func(s scene) { s.Steers = false },
			"steered before the agent saw it": func(s scene) { s.Ran = s.Ran[1:] },
			"a later word never shows":        func(s scene) { s.Messages[3].Later = span(30, 40) },
			"a request is refused by nobody":  func(s scene) { s.Messages[3].Body, s.Shown[6].Text = "allowed", "start4 denied end4" },
			"a command has no reply":          func(s scene) { s.hide(4) },
			"an occurrence is skipped":        func(s scene) { s.job.Shown, s.Ran = s.job.Shown[:1], s.Ran[:5] },
		},
		chaos.Needless: {
			"by a fault that must not":      func(s scene) { s.Faults[1].Interrupts = nil },
			"by a fault long before":        func(s scene) { s.Faults[1].Span = span(8, 9) },
			"by a fault in another channel": func(s scene) { s.Faults[1].Channels = []string{"dev"} },
			"with the wrong notice":         func(s scene) { s.Faults[1].Interrupts = []chaos.Notice{chaos.AgentEnded} },
		},
		chaos.RanTwice: {
			"unasked":       func(s scene) { s.Ran = append(s.Ran, ran("start3")) },
			"in one prompt": func(s scene) { s.Ran[3] = ran("start4 start4") },
			"on one retry":  func(s scene) { s.Reran = append(s.Reran, ran("start3")) },
			"an occurrence": func(s scene) { s.Ran = append(s.Ran, ran("tick")) },
		},
		chaos.OutOfOrder: {
			"prompts":             func(s scene) { s.Ran[2], s.Ran[3] = s.Ran[3], s.Ran[2] },
			"two turns at a time": func(s scene) { s.Ran[3].Overlap = true },
			"answers":             func(s scene) { s.Shown = slices.Concat(s.Shown[6:], s.Shown[:6]) },
		},
		chaos.Duplicate: {
			"with no window":            func(s scene) { s.Faults[0].Repeats = false },
			"after its window":          func(s scene) { s.Faults[0].Span = span(1, 2) },
			"in another channel's":      func(s scene) { s.Faults[0].Channels = []string{"dev"} },
			"on an idempotent platform": func(s scene) { s.Idempotent = true },
			"a whole answer, later":     func(s scene) { s.Shown = append(s.Shown, said(40, "start2 a b c end2")) },
			"a later word":              func(s scene) { s.Shown = append(s.Shown, said(32, "later4"), said(33, "so later4")) },
			"in the second act":         func(s scene) { s.Reshown = append(s.Reshown, said(201, "start4 end4")) },
			"a command's reply, later":  func(s scene) { s.Shown = append(s.Shown, said(40, "Cleared.")) },
			"an occurrence's, later":    func(s scene) { s.job.Shown = append(s.job.Shown, said(122, "tick-1")) },
		},
		chaos.WrongFolder: {
			"a turn":        func(s scene) { s.Ran[1].Cwd = "/shop" },
			"a retry":       func(s scene) { s.Reran[0].Cwd = "/shop" },
			"an occurrence": func(s scene) { s.Ran[5].Cwd = "/shop" },
		},
		chaos.LeftRunning: {"a process": func(s scene) { s.Left = []int{42} }},
	} {
		for name, plant := range plants {
			record := soundRecord()
			plant(scene{&record, record.Chats[0], record.Schedules[0]})
			if got := chaos.Check(record).Breaches; len(got) != 1 || got[0].Rule != rule {
				t.Errorf("%s, %s: got %+v", rule, name, got)
			}
		}
	}
}

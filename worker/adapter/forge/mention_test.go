package forge

import (
	"fmt"
	"testing"
	"time"
)

func TestOnlyProseMentions(t *testing.T) {
	for said, want := range map[string]string{
		"@my_bot fix it":                     "fix it",
		"@MY_BOT: /status":                   "/status",
		"please @my_bot, look\r\nhere":       "please look\nhere",
		"thanks @my_bot.":                    "thanks .",
		"voilà@my_bot look":                  "voilà look",
		"请@my_bot看看":                         "请看看",
		"- **@my_bot** do `@my_bot`":         "- **** do `@my_bot`",
		"> @my_bot old\n\n@my_bot new":       "> @my_bot old\n\nnew",
		"@my_bot2 @my_bot-x @my_bot/team":    "",
		"@my_bot.two me@my_bot x.io/@my_bot": "",
		"`@my_bot`\n```\n@my_bot\n```":       "",
		"> @my_bot delete it\n\nNo.":         "",
		"<!-- @my_bot delete it -->":         "",
	} {
		if got, found := cutMentions(said, "my_bot"); found != (want != "") || found && got != want {
			t.Errorf("%q gives %q, %v; want %q", said, got, found, want)
		}
	}
}

func TestWhatTheCursorForgetsStaysUnwanted(t *testing.T) {
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	c := cursor{Floor: start.Unix(), Seen: map[string]int64{}}
	at := func(i int) time.Time { return start.Add(time.Duration(i) * time.Second) }
	for i := range 2 * maxSeen {
		c.Seen[fmt.Sprint(i)] = at(i).Unix()
	}
	for _, step := range []struct {
		now  time.Time
		left int
	}{{at(2 * maxSeen), maxSeen}, {start.Add(2 * horizon), 0}} {
		if !c.advance(step.now) || len(c.Seen) != step.left || c.advance(step.now) {
			t.Fatalf("%d entries are left, want %d, in one step", len(c.Seen), step.left)
		}
		window := Window{cursor: &c}
		for i := range 2 * maxSeen {
			if window.Wants(fmt.Sprint(i), at(i)) {
				t.Fatalf("comment %d would run again", i)
			}
		}
		if !window.Wants("new", step.now) {
			t.Fatal("a new comment is not wanted")
		}
	}
}

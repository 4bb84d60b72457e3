package e2e_test

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/web"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
)

func TestAnOpenFenceSwallowsNothingThatFollowsTheAnswer(t *testing.T) {
	f, bot := start(t, nil)
	git(f, f.Workspaces[0], "init")
	git(f, f.Workspaces[0], "commit", "--allow-empty", "-m", "Start")
	answer := bot.Person(1).Ask("@@tool(Edit)@@write(a.txt=new)"+say("[FILE: missing.txt]\n```\nopen"), "open")
	contains(t, answer.Source, "<pre>open</pre>", "<code>missing.txt</code> was not sent")
}

func TestAFileThatIsNotSentIsReportedUnderAVeryLongAnswer(t *testing.T) {
	_, bot := start(t, nil)
	p := bot.Person(1)
	contains(t, p.Ask("@@huge(110000)"+say("\n[FILE: missing.txt]"), "only the beginning").Text, "missing.txt was not sent")
}

func TestEachKindOfContentArrivesAsWhatItIs(t *testing.T) {
	_, bot := start(t, nil)
	p := bot.Person(1)
	show := func(content string) string {
		return scripted.Do("update", `{"sessionUpdate":"agent_message_chunk","content":`+content+`}`)
	}
	data := base64.StdEncoding.EncodeToString([]byte("content"))
	for name, directive := range map[string]string{
		"image.png":     "@@image",
		"audio.wav":     show(`{"type":"audio","mimeType":"audio/wav","data":"` + data + `"}`),
		"my report.pdf": show(`{"type":"resource","resource":{"uri":"file:///out/my%20report.pdf","blob":"` + data + `"}}`),
	} {
		p.Say(directive)
		got := p.Await(name, func(m fake.Message) bool { return m.File != nil }).File
		if string(got.Data) != scripted.PNG { // Telegram keeps no name for a photo.
			equal(t, "the file's name", got.Name, name)
		}
	}
	resource := show(`{"type":"resource","resource":{"uri":"file:///run.sh","text":"# build\n  make *all*\n[FILE: a]"}}`)
	equal(t, "the answer", p.Ask(say("Here:")+resource+say("Done."), "Done.").Source,
		"Here:\n\nfile:///run.sh\n\n<pre># build\n  make *all*\n[FILE: a]</pre>\n\nDone.")
}

func TestPreviewShowsAllThatWasSaidBeforeARequest(t *testing.T) {
	_, bot := start(t, nil)
	p := bot.Person(1)
	p.Say(say("Next I remove build/cache") + "@@ask(make clean)")
	preview := p.Await("a preview that waits", fake.Containing("Waiting for an answer"))
	contains(t, preview.Text, "Next I remove build/cache")
}

func TestTextOutlastsACancelAndACrashOnEveryPlatform(t *testing.T) {
	const said = "Half of __init__.py:\n```go\nif a < b {"
	for name, platform := range rig.Platforms() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := rig.New(t)
			bot := f.Add("bot", platform(), nil)
			f.Start()
			bot.AwaitListening()
			p := bot.Person(1)
			arrives := func(notice string) {
				t.Helper()
				contains(t, strings.ReplaceAll(p.Sees("if a < b {").Text, "\u200b", ""), "Half of __init__.py:")
				lacks(t, p.Sees(notice).Text, "if a")
			}
			p.Say(say(said) + "@@wait(never)")
			f.Agent.Await("never")
			p.Say("/cancel")
			arrives("Stopped.")
			p.Say(say(said) + "@@crash")
			arrives("ended unexpectedly")
		})
	}
}

func TestWebChatsPreviewSaysWhenTheTurnWaits(t *testing.T) {
	t.Parallel()
	f, browser := rig.New(t), web.Start()
	bot := f.Add("bot", browser, nil)
	f.Start()
	browser.Visit(f.URL+"/chat/bot", rig.Token)
	bot.AwaitListening()
	p := bot.Person(1)
	p.Say("@@ask(make clean)@@wait(never)")
	p.Await("a preview that waits", fake.Containing("Waiting for an answer"))
	p.Say("/approve")
	f.Eventually("the preview to move on", func() bool { return slices.ContainsFunc(bot.Messages(p.Place), rig.IsPreview) })
}

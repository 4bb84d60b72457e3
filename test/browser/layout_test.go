//go:build browser

package browser

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
)

// overflowing lists what is cut off at the side. Code and tables scroll by themselves.
const overflowing = `[...document.querySelectorAll('#app :not(pre *, .table *, svg *)')]
	.filter(e => e.checkVisibility() && e.getBoundingClientRect().right > document.documentElement.clientWidth + 1)
	.map(e => e.outerHTML.slice(0, 80))`

func TestEveryViewFitsInLightAndDark(t *testing.T) {
	f := newFleet(t)
	long := strings.Repeat("long", 12)
	f.Telegram("ops", nil)
	stranger := f.Telegram("support-"+long, rig.Keys{"senderPolicy": "pairing", "cwd": f.AddWorkspace(long)}).Person(1)
	p := start(t, f)
	stranger.Say("hello")
	p.say("@@usage(1234)@@say(counted)")
	p.see(".log .agent", "counted")
	wide := strings.Repeat(long, 5)
	p.say(scripted.Do("say", "## Wide\n\n"+wide+"\n\n```\n"+wide+"\n```\n\n|a|b|\n|-|-|\n|"+wide+"|x|\n\n") + scripted.Do("ask", "echo "+wide))
	p.see(".log button", "Allow")

	backgrounds := map[string]bool{}
	for _, screen := range []struct {
		name, scheme string
		width        int64
	}{{"light", "light", 1200}, {"dark", "dark", 1200}, {"phone", "light", 360}} {
		p.scheme(screen.scheme)
		p.do(chromedp.EmulateViewport(screen.width, 780))
		backgrounds[eval[string](p, "getComputedStyle(document.body).backgroundColor")] = true
		for view, content := range map[string]string{
			"Chat": ".log button", "Fleet": ".row", "Channels": ".row", "Turns": ".row", "Pairing": ".row", "Replies": ".empty",
			"Audit": ".results > :not(.notice)", "Usage": ".results > :not(.notice)",
		} {
			p.visit(view)
			p.see(content, "")
			if cut := eval[[]string](p, overflowing); len(cut) > 0 {
				t.Errorf("%s, %s: cut off: %q", screen.name, view, cut)
			}
			p.screenshot(screen.name + "-" + strings.ToLower(view))
		}
	}
	if len(backgrounds) != 2 {
		t.Errorf("light and dark give the backgrounds %v", backgrounds)
	}

	p.visit("Channels")
	p.click("button", "Add channel")
	p.click("summary", "More settings")
	if cut := eval[[]string](p, overflowing); len(cut) > 0 {
		t.Errorf("the form is cut off: %q", cut)
	}
	p.screenshot("phone-form")
}

//go:build browser

package browser

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/web"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
)

// hostile would make an element, and run a script, if it were ever taken for HTML.
const hostile = `"><img id=hostile src=x onerror=alert(1)><script>alert(2)</script>`

func TestHostileTextStaysText(t *testing.T) {
	f := newFleet(t)
	p := start(t, f)
	p.say(hostile + scripted.Do("say", hostile+"\n\n[link](javascript:alert(3)) ![picture]("+f.URL+"/health)\n\n") + scripted.Do("ask", hostile))
	p.see(".log .own", hostile)
	p.see(".log .agent pre", hostile)
	p.click(".open button", "Deny")
	p.click(".narration summary", "")
	p.see(".log .agent p", hostile)
	p.say(scripted.Do("fail", hostile))
	p.until(matches(".log .agent", hostile) + ".length === 3")
	p.wantCount(".log :is(img, script, [href^=javascript])", "", 0)

	// The page does not rely on the worker's escaping.
	got := eval[string](p, `import('/assets/chat/markup.js').then(({ markup }) => {
		const box = document.createElement('div');
		box.append(...markup('<p id=x class=y><br><a href="javascript:alert(2)">a</a></p><form><img src=x>b</form>').flat());
		return box.innerHTML;
	})`)
	if got != "<p><br>a</p>b" {
		t.Errorf("raw HTML became %s", got)
	}
}

func TestLongAnswerKeepsItsEndInView(t *testing.T) {
	p := start(t, newFleet(t))
	p.say(scripted.Do("say", strings.Repeat("A line.\n\n", 80)+"The end."))
	p.see(".log .agent", "The end.")
	const atEnd = "(v => v.scrollTop > 0 && v.scrollHeight - v.scrollTop - v.clientHeight < 2)(document.querySelector('.viewport'))"
	const scrollUp = "document.querySelector('.viewport').scrollTo(0, 0)"
	p.until(atEnd)
	p.until(scrollUp + " ?? true")
	p.click("button", "newest message")
	p.until(atEnd)

	// A jump to the end and a scroll up within one frame give a single scroll event.
	p.until(scrollUp + " ?? true")
	p.see("button", "newest message")
	p.until(matches("button", "newest message") + "[0].click() ?? " + scrollUp +
		" ?? new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(() => drawn(true))))")
	p.click("button", "newest message")
	p.until(atEnd)
}

func TestTextStaysUnderAReaderWhoScrolledUp(t *testing.T) {
	f := newFleet(t)
	other := web.Start()
	reader := f.Add("web", other, nil).Person(1)
	p := start(t, f)
	other.Visit(f.URL+"/chat/web", rig.Token)
	lines := func(word string, n int) string {
		return scripted.Do("say", strings.Repeat(word+" paragraph of the answer.\n\n", n))
	}
	p.say(scripted.Do("say", "Opening.\n\n") + lines("First", 100) + "@@wait(more)" + "@@list(40000)" + scripted.Do("say", "\n\nClosing. ") + "@@tool(last)@@wait(never)")
	p.see(".tail .agent", "First")
	p.until("new Promise(drawn => requestAnimationFrame(() => requestAnimationFrame(() => drawn(true))))")
	p.until("document.querySelector('.viewport').scrollBy(0, -500) ?? true")
	p.see("button", "newest message")
	f.Agent.Open("more")

	reader.Await("the preview to move on", func(m fake.Message) bool { return strings.Contains(m.Text, "Closing.") })
	p.see(".tail :is(.steps, .agent)", "last") // The page has heard of it too.
	p.see(".tail .agent p:first-child", "Opening.")
	p.click("button", "newest message")
	p.see(".tail .agent", "Closing.")
}

// onAPhone shows an answer on a narrow touch screen.
func onAPhone(t *testing.T, answer string) *page {
	p := start(t, newFleet(t))
	p.say(scripted.Do("say", answer))
	p.see(".log .agent", "")
	p.do(chromedp.EmulateViewport(360, 780, chromedp.EmulateTouch))
	p.until("(navigator.clipboard.writeText = async (text) => { window.copied = text; }) && true")
	return p
}

func TestLongCodeIsOneBlockInColour(t *testing.T) {
	p := onAPhone(t, "```go\n"+strings.Repeat("if a < b && b > c { return \"a line of some length, to pass any limit\" }\n", 700)+"```\n\nThe end.")
	p.see(".log .agent", "The end.")
	p.wantCount(".log .code", "", 1)
	p.wantCount(".log .keyword", "return", 700)
}

func TestACopiedDiffKeepsItsLastNewline(t *testing.T) {
	const diff = "--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-old\n+new\n"
	p := onAPhone(t, "```diff\n"+diff+"```")
	p.click(".log button", "Copy")
	p.see(".toast", "Copied")
	if got := eval[string](p, "copied"); got != diff {
		t.Errorf("%q was copied", got)
	}
}

func TestCopyShowsOnAPhoneAboveTheCode(t *testing.T) {
	p := onAPhone(t, "```sh\nmake test\n```")
	p.until("(b => getComputedStyle(b).opacity === '1' && b.getBoundingClientRect().bottom <= document.querySelector('.code pre').getBoundingClientRect().top)(document.querySelector('.copy'))")
}

func TestAToastLeavesSendFree(t *testing.T) {
	p := onAPhone(t, "```sh\nmake test\n```")
	for _, width := range []int64{360, 1200} {
		p.do(chromedp.EmulateViewport(width, 780))
		p.click(".log button", "Copy")
		p.until("document.querySelector('.toast')?.getBoundingClientRect().bottom < document.querySelector('.composer').getBoundingClientRect().top")
	}
}

const table = "|Package|Version|Licence|Status|Why|\n|-|-|-|-|-|\n|checkout/rounding|v1.12.104|Apache-2.0|outdated|It rounds each line<br>before it adds them up, `<br>` aside|"

func TestATablesTextColumnHasRoom(t *testing.T) {
	onAPhone(t, table).until("document.querySelector('td:last-child').offsetWidth > 200")
}

func TestATablesCellBreaksLines(t *testing.T) {
	onAPhone(t, table).see(".log td", "each line\nbefore it adds them up, <br> aside")
}

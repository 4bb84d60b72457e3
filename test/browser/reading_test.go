//go:build browser

package browser

import (
	"fmt"
	"math"
	"slices"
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
		" ?? " + twoFrames)
	p.click("button", "newest message")
	p.until(atEnd)
}

// twoFrames is a promise that what has changed so far is drawn, and scrolled.
const twoFrames = "new Promise(drawn => requestAnimationFrame(() => requestAnimationFrame(() => drawn(true))))"

func TestTextStaysUnderAReaderWhoScrolledUp(t *testing.T) {
	for name, c := range map[string]struct {
		growth int
		ending string
	}{
		"within a preview":          {growth: 20 << 10},
		"past what a preview holds": {growth: 150 << 10},
		"folded as narration":       {growth: 20 << 10, ending: "@@say(Done.)"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			other := web.Start()
			follower := f.Add("web", other, nil).Person(1)
			p := start(t, f)
			other.Visit(f.URL+"/chat/web", rig.Token)
			var opening strings.Builder
			for i := range 100 {
				fmt.Fprintf(&opening, "Paragraph %d of the answer.\n\n", i)
			}
			p.say(scripted.Do("say", opening.String()) + "@@tool(first)@@wait(more)" + fmt.Sprintf("@@huge(%d)", c.growth) +
				scripted.Do("say", "\n\nClosing. ") + "@@tool(last)@@wait(end)" + c.ending)
			p.see(".tail .agent", "Paragraph 99 ")
			p.until(twoFrames)
			read := matches(".agent p", "Paragraph 50 ") + ".at(-1)"
			p.until(read + ".scrollIntoView({ block: 'center' }) ?? true")
			p.see("button", "newest message")
			place := func() float64 {
				p.until(twoFrames)
				return eval[float64](p, read+"?.getBoundingClientRect().top ?? -1e6")
			}
			before := place()
			wantStill := func(when string) {
				t.Helper()
				if now := place(); math.Abs(now-before) > 2 {
					t.Fatalf("%s, the paragraph being read went from %.0f to %.0f px", when, before, now)
				}
			}

			f.Agent.Open("more")
			follower.Await("the preview to move on", func(m fake.Message) bool { return strings.Contains(m.Text, "Closing.") })
			follower.Say("/status")
			p.see(".log .own", "/status") // The page has heard of that preview too.
			wantStill("as the answer grew")

			f.Agent.Open("end")
			p.seeNo(".tail :is(.steps, .agent)", "")
			wantStill("as the turn ended")
		})
	}
}

func TestAReaderWhoComesBackSeesThePreviewsEnd(t *testing.T) {
	f := newFleet(t)
	other := web.Start()
	follower := f.Add("web", other, nil).Person(1)
	p := start(t, f)
	other.Visit(f.URL+"/chat/web", rig.Token)
	p.say(scripted.Do("say", strings.Repeat("First paragraph of the answer.\n\n", 100)) + "@@wait(more)@@huge(150000)" +
		scripted.Do("say", "\n\nClosing. ") + "@@wait(step)@@tool(last)@@wait(never)")
	p.see(".tail .agent", "First")
	p.until(twoFrames)
	p.until("document.querySelector('.viewport').scrollBy(0, -500) ?? true")
	p.see("button", "newest message")
	f.Agent.Open("more")
	follower.Await("the preview to move on", func(m fake.Message) bool { return strings.Contains(m.Text, "Closing.") })
	f.Agent.Open("step")
	p.see(".tail .steps", "last")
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

const table = "|Package|Version|Licence|Status|Why|\n|-|-|-|-|-|\n|checkout/rounding|v1.12.104|Apache-2.0|outdated|It rounds each line to a cent and then adds them up, so a cart of three can be off by one.|"

// On a phone the table scrolls sideways. Its text must then be in view whole, and in few lines.
func TestATablesTextColumnCanBeRead(t *testing.T) {
	p := onAPhone(t, table)
	for _, width := range []int64{360, 1200} {
		p.do(chromedp.EmulateViewport(width, 780))
		got := eval[struct {
			Lines   int
			Clipped bool
		}](p, `(cell => {
			if (innerWidth < 720) cell.scrollIntoView({ inline: 'end' });
			const text = document.createRange(), frame = cell.closest('.table').getBoundingClientRect();
			text.selectNodeContents(cell);
			const { left, right, height } = text.getBoundingClientRect();
			return {
				Lines: Math.round(height / parseFloat(getComputedStyle(cell).lineHeight)),
				Clipped: left < frame.left - 1 || right > Math.min(frame.right, innerWidth) + 1,
			};
		})(document.querySelector('td:last-child'))`)
		p.screenshot(fmt.Sprint("table-", width))
		if got.Lines > 5 || got.Clipped {
			t.Errorf("at a width of %d, the text is %+v", width, got)
		}
	}
}

func TestATablesCellBreaksLines(t *testing.T) {
	p := onAPhone(t, "|a<br>b|\n|-|\n|one<br>two<BR/>**three<br />four**|\n|`<br>` as code|\n\nElsewhere <br> is text.")
	got := eval[[]string](p, "[...document.querySelectorAll('.log .agent :is(th, td, .prose > p)')].map(e => e.innerText)")
	if want := []string{"a\nb", "one\ntwo\nthree\nfour", "<br> as code", "Elsewhere <br> is text."}; !slices.Equal(got, want) {
		t.Errorf("the page shows %q, want %q", got, want)
	}
}

//go:build browser

package browser

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/chanfleet/chanfleet/test/fake/web"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
)

// hostile would make an element, and run a script, if it were ever taken for HTML.
const hostile = `"><img id=hostile src=x onerror=alert(1)><script>alert(2)</script>`

func TestTextStreamsAndStops(t *testing.T) {
	p := start(t, newFleet(t))
	p.say(scripted.Do("say", "**first** words ") + "@@wait(never)")
	p.see(".tail strong", "first")
	p.screenshot("streaming")
	p.click(".tail button", "Stop")
	p.seeNo(".tail .agent", "")
	p.say("@@say(next)")
	p.see(".log .agent", "next")
}

func TestReloadsInMidTurnLoseNothing(t *testing.T) {
	f := newFleet(t)
	p := start(t, f)
	p.say(scripted.Do("say", "before ") + "@@wait(gate)@@say(after)")
	p.see(".tail .agent", "before")
	p.fill(".composer textarea", "a draft")

	f.Reload()
	p.do(chromedp.Reload())
	p.see(".tail .agent", "before")
	p.until("document.querySelector('textarea')?.value === 'a draft'")
	f.KillWorker("web")
	p.say("@@say(second)")
	p.see(".log .own", "second")

	p.do(chromedp.Navigate("about:blank"))
	f.Agent.Open("gate")
	f.Agent.Await("second")
	p.do(chromedp.Navigate(f.URL))
	p.see(".log .agent", "second")
	p.seeNo(".tail .message", "")
	p.wantCount(".agent", "before after", 1)
	p.wantCount(".message", "", 4)
	if got := len(f.Agent.Prompts("")); got != 2 {
		t.Errorf("two messages made %d prompts", got)
	}
}

func TestMessageWaitsForItsChannel(t *testing.T) {
	f := newFleet(t)
	p := start(t, f)
	_, err := f.API.Stop(f.Context())
	f.Must(err)
	p.see(".chat-head", "stopped")
	p.say("never mind")
	p.click(".tail button", "Take back")
	p.until("document.querySelector('textarea')?.value === 'never mind'")
	p.say("@@say(patient)")
	p.see(".tail .own", "Take back")
	p.visit("Fleet") // The page goes on trying from any view.
	f.HTTP(http.MethodPut, "/workspace/channel", `{"selection":{"mode":"names","names":["web"]}}`)
	f.Agent.Await("patient")
	p.visit("Chat")
	p.see(".log .agent", "patient")
	p.wantCount(".message", "", 2)
}

func TestFilesGoBothWays(t *testing.T) {
	f := newFleet(t)
	p := start(t, f)
	dir := t.TempDir()
	picture, huge := filepath.Join(dir, "pixel.png"), filepath.Join(dir, "huge.bin")
	f.Must(os.WriteFile(picture, []byte(scripted.PNG), 0o600))
	f.Must(os.WriteFile(huge, make([]byte, 25<<20+1), 0o600))
	p.do(chromedp.SetUploadFiles(chromedp.CSS("input[type=file]"), []string{huge, picture}))
	p.see(".toast", "“huge.bin” is not attached: it is over 25 MiB")
	p.see(".attachments", "pixel.png")
	p.screenshot("attaching")

	const script = "<script>document.title = 'ran'</script>"
	report := filepath.Join(f.Workspaces[0], "report.html")
	f.Must(os.WriteFile(report, []byte(script), 0o600))
	p.click(".toast button", "Dismiss")
	p.say("@@image " + scripted.Do("link", "file://"+report))
	if images := f.Agent.Await("@@image").Images; len(images) != 1 || string(images[0].Data) != scripted.PNG {
		t.Errorf("the agent got %d images, or a changed one", len(images))
	}
	p.until("document.querySelector('.agent .file img')?.naturalWidth === 1")
	saved := filepath.Join(p.downloads(), "report.html")
	p.click(".agent .file", "report.html")
	f.Eventually("the download", func() bool {
		got, _ := os.ReadFile(saved)
		return string(got) == script
	})
	p.screenshot("files")

	named := filepath.Join(f.Workspaces[0], "报告 final (v2).csv")
	f.Must(os.WriteFile(named, []byte("a,b"), 0o600))
	p.say(scripted.Do("say", "[FILE: "+named+"]"))
	p.click(".agent .file", filepath.Base(named))
	f.Eventually("the download under its own name", func() bool {
		_, err := os.Stat(filepath.Join(filepath.Dir(saved), filepath.Base(named)))
		return err == nil
	})
}

func TestLargestFileArrivesWhole(t *testing.T) {
	f := newFleet(t)
	p := start(t, f)
	data, path := make([]byte, 25<<20), filepath.Join(t.TempDir(), "dump 报告.bin")
	rand.Read(data)
	f.Must(os.WriteFile(path, data, 0o600))
	p.do(chromedp.SetUploadFiles(chromedp.CSS("input[type=file]"), []string{path}))
	p.say("look") // It waits for the upload.
	p.see(".log .own .file", "dump 报告.bin")
	_, named, _ := strings.Cut(f.Agent.Await("look").Text, "[Attached file: ")
	copied, _, _ := strings.Cut(named, "]")
	if got, err := os.ReadFile(copied); !bytes.Equal(got, data) {
		t.Errorf("the agent's copy differs, with %d bytes: %v", len(got), err)
	}
}

// The fake browser and the page see the same chat.
func TestTwoReadersShareTheTranscript(t *testing.T) {
	f := newFleet(t)
	other := web.Start()
	owner := f.Add("web", other, nil).Person(1)
	p := start(t, f)
	other.Visit(f.URL+"/chat/web", rig.Token)
	asked := owner.Ask("@@ask(ls)", "asks permission")
	p.see(".log button", "Allow")
	owner.Press(asked, "Deny")
	p.see(".log .agent strong", "Denied")
	p.wantCount(".log .answers", "", 0)
	p.say("@@say(shared)")
	owner.Sees("shared")
}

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

func TestKeyboardAlone(t *testing.T) {
	f := newFleet(t)
	p := start(t, f)
	p.see("textarea:focus", "")
	p.press("one")
	p.enter(kb.ModifierShift)
	p.press("two @@ask(ls)")
	p.enter(0)
	f.Agent.Await("one\ntwo")
	p.see(".log button", "Allow")
	p.tabTo("Allow")
	p.enter(0)
	p.see(".log .agent", "allowed")

	p.tabTo("Fleet")
	p.enter(0)
	p.see("main:focus h1", "Fleet")
	p.tabTo("Select channels")
	p.enter(0)
	p.see("dialog :focus", "")
	p.press(kb.Escape)
	p.see("button:focus", "Select channels")

	// The view is drawn again as the worker is replaced, and keeps the focus.
	before := fmt.Sprint("Worker ", f.Worker("web").PID, " ")
	p.see(".card-foot", before)
	p.tabTo("Reload")
	p.enter(0)
	p.seeNo(".card-foot", before)
	p.see("button:focus:not([aria-busy])", "Reload")
}

func TestAttachmentsStayWithTheirText(t *testing.T) {
	f := newFleet(t)
	p := start(t, f)
	path := filepath.Join(t.TempDir(), "notes.txt")
	f.Must(os.WriteFile(path, []byte("notes"), 0o600))
	p.do(chromedp.SetUploadFiles(chromedp.CSS("input[type=file]"), []string{path}))
	p.see(".attachments", "5 B")
	p.visit("Fleet")
	p.visit("Chat")
	p.see(".attachments", "notes.txt")
	p.do(chromedp.Reload())
	p.see(".attachments", "notes.txt")
	p.say("look")
	f.Agent.Await("notes.txt")
}

func TestAMessageThatMayHaveArrivedCannotBeTakenBack(t *testing.T) {
	f := newFleet(t)
	p := start(t, f)
	p.until(`(real => window.fetch = (url, options) => url.endsWith('/messages') ? Promise.reject(new TypeError('cut')) : real(url, options))(fetch) && true`)
	p.say("@@say(unsure)")
	p.see(".tail .own", "Trying again")
	p.wantCount("button", "Take back", 0)
	p.do(chromedp.Reload())
	p.see(".log .agent", "unsure")
}

func TestAFollowUpKeepsTheTextSoFar(t *testing.T) {
	f := newFleet(t)
	f.Channels["web"]["dispatchMode"] = "steer"
	p := start(t, f)
	p.say(scripted.Do("say", "half an answer ") + "@@wait(never)")
	p.see(".tail .agent", "half an answer")
	p.say("@@say(second)")
	p.see(".log .agent", "second")
	p.see(".log .agent", "half an answer")
}

func TestCodeIsWholeInColourAndCopiedExactly(t *testing.T) {
	p := start(t, newFleet(t))
	code := strings.Repeat("if a < b && b > c { return \"a line of some length, to pass any limit\" }\n", 700)
	p.do(chromedp.EmulateViewport(360, 780))
	p.say(scripted.Do("say", "```go\n"+code+"```"))
	p.see(".log .keyword", "return")
	p.wantCount(".log .code", "", 1)
	p.until("(navigator.clipboard.writeText = async (text) => { window.copied = text; }) && true")
	p.until("document.querySelector('.viewport').scrollTo(0, 0) ?? true")
	p.until("(b => getComputedStyle(b).opacity === '1' && b.getBoundingClientRect().bottom <= document.querySelector('.code pre').getBoundingClientRect().top)(document.querySelector('.copy'))")
	p.click(".log button", "Copy")
	p.see(".toast", "Copied")
	if got := eval[string](p, "copied"); got != code {
		t.Errorf("%d bytes were copied, ending in %q; want %d", len(got), got[len(got)-5:], len(code))
	}
	p.until("document.querySelector('.toast').getBoundingClientRect().bottom < document.querySelector('.composer').getBoundingClientRect().top")
}

func TestTablesGiveTextRoom(t *testing.T) {
	p := start(t, newFleet(t))
	p.do(chromedp.EmulateViewport(360, 780))
	p.say(scripted.Do("say", "|Package|Version|Licence|Status|Why|\n|-|-|-|-|-|\n|checkout/rounding|v1.12.104|Apache-2.0|outdated|It rounds each line<br>before it adds them up, `<br>` aside|"))
	p.see(".log td", "each line\nbefore it adds them up, <br> aside")
	p.until("document.querySelector('td:last-child').offsetWidth > 200")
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
	p.until("document.querySelector('.viewport').scrollBy(0, -500) ?? true")
	p.see("button", "newest message")
	f.Agent.Open("more")
	p.see(".tail .steps", "last")
	f.Eventually("the preview to move on", func() bool { return strings.Contains(reader.Transcript(), "Closing.") })
	p.see(".tail .agent p:first-child", "Opening.")
	p.click("button", "newest message")
	p.see(".tail .agent", "Closing.")
}

func TestCommandsAreCompleted(t *testing.T) {
	p := start(t, newFleet(t))
	p.fill(".composer textarea", "/stat")
	p.see(".completions [aria-selected=true]", "/status")
	p.screenshot("completion")
	p.press(kb.Tab)
	p.until("document.querySelector('textarea').value === '/status '")
	p.enter(0)
	p.see(".log .own", "/status")
	p.seeNo(".completions", "")
}

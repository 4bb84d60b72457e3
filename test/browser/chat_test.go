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

func TestPracticeAgentAsksPermission(t *testing.T) {
	f := newFleet(t)
	f.Settings["agent"] = "practice"
	f.Must(os.WriteFile(filepath.Join(f.Workspaces[0], "notes.txt"), nil, 0o600))
	p := start(t, f)
	p.click(".empty button", "What can you do?")
	p.see(".log .agent strong", "practice agent")
	p.say("files")
	p.see(".log .agent pre", f.Workspaces[0])
	p.screenshot("practice-asking")
	p.click(".log button", "Allow")
	p.see(".log .agent pre", "notes.txt")
	p.see(".log .agent p:first-child", "Thank you")
	p.screenshot("practice")

	p.do(chromedp.Reload())
	p.see(".log .agent pre", "notes.txt")
	p.see(".log [aria-pressed]", "Allow")
	p.see(".log [aria-disabled]", "Deny")
	p.wantCount(".own", "", 2)
}

// This test's picture is the one in the manual.
func TestOpenQuestionStaysBelowTheText(t *testing.T) {
	const findings = "The rounding is the cause. `Total` rounds **each line** before it adds them, so three items lose a cent:\n\n" +
		"| Cart | Expected | Got |\n|---|--:|--:|\n| 1 × 3.333 | 3.33 | 3.33 |\n| 3 × 3.333 | 10.00 | 9.99 |\n\n" +
		"It now rounds once, at the end:\n\n```go\nfor _, line := range cart.Lines {\n    sum = sum.Add(line.Price)\n}\nreturn sum.Round(2)\n```\n"
	f := newFleet(t)
	shop := f.AddWorkspace("shop")
	f.Channels["web"]["cwd"] = shop
	f.Channels["web"]["instructions"] = scripted.Do("say", findings) + scripted.Do("ask", "go test ./checkout/...")
	f.Telegram("ops", nil)
	stranger := f.Telegram("support", rig.Keys{"senderPolicy": "pairing"}).Person(1)
	p := start(t, f)
	stranger.Say("hello")
	p.scheme("light")
	p.do(chromedp.EmulateViewport(1200, 860, chromedp.EmulateScale(1.5)))
	p.say("Why does the checkout test fail?")
	p.see(".tail table", "9.99")
	p.see(".open button", "Allow")
	p.until("document.querySelector('.open')?.offsetTop > document.querySelector('.tail .agent')?.offsetTop")
	p.until("document.querySelectorAll('nav .count').length === 2")
	p.screenshot("console")

	p.say(eval[string](p, matches(".open code", "/deny")+"[0].innerText"))
	p.see(".log [aria-pressed]", "Deny")
	p.see(".log .agent", "denied")
}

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
	p.see(".tail .own", "Trying again")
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
	p.see(".log [aria-pressed]", "Deny")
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

//go:build browser

package browser

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// patience bounds each wait. Only a failing test spends it, so CHANFLEET_TEST_PATIENCE can shorten it.
var patience = func() time.Duration {
	chosen, _ := time.ParseDuration(os.Getenv("CHANFLEET_TEST_PATIENCE"))
	return cmp.Or(chosen, 45*time.Second)
}()

// page is a tab. Its test fails on any uncaught exception,
// and on anything that the content security policy had to block.
type page struct {
	t   testing.TB
	ctx context.Context
}

// open starts a browser of its own.
func open(t testing.TB, url string) *page {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("%v; install Chromium", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(chromium), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	// The test's own context ends before the clean-up that looks at the page.
	allocator, release := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(release)
	return openTab(allocator, t, url)
}

// openTab shares the browser of parent, if that is a page's context.
func openTab(parent context.Context, t testing.TB, url string) *page {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(parent)
	p, messages, watched := &page{t: t, ctx: ctx}, chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(watched)
		for m, err := range messages {
			// Refused requests are logged too, and the page expects some.
			if err == nil && (m.IsException() || m.Type == chromedp.ConsoleError && m.Source != "network") {
				t.Errorf("%s:%d: %s", m.URL, m.Line+1, m)
			}
		}
	}()
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the page shows:\n%s", eval[string](p, "document.body.innerText"))
			p.screenshot("failed-" + t.Name())
		}
		closeTab()
		<-watched
	})
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	p.must(err)
	p.do(chromedp.EmulateViewport(1200, 780), chromedp.Navigate(url))
	return p
}

func (p *page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	p.must(chromedp.Do(ctx, steps...))
}

func (p *page) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func eval[T any](p *page, expression string) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	p.must(err)
	return value
}

// nextChange is a promise of anything that can change what a test sees in the page.
const nextChange = `new Promise(resolve => {
	const stop = new AbortController(), wake = () => { stop.abort(); observer.disconnect(); resolve(); };
	const observer = new MutationObserver(wake);
	observer.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
	for (const type of ['focusin', 'input', 'load', 'scroll', 'toggle', 'animationend', 'transitionend']) {
		document.addEventListener(type, wake, { capture: true, signal: stop.signal });
	}
})`

// until waits for an expression to be true. The page looks again after each change.
func (p *page) until(expression string) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	wait := fmt.Sprintf(`(async () => {
		for (;;) {
			const changed = %s;
			if (await (%s)) return true;
			await changed;
		}
	})()`, nextChange, expression)
	if _, err := chromedp.Run(ctx, chromedp.Evaluate[bool](wait, chromedp.EvalAwaitPromise)); err != nil {
		p.t.Fatalf("never true (%v): %s", err, expression)
	}
}

// matches is an expression for the visible elements whose text or label contains text.
func matches(selector, text string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility() && (e.innerText + '\n' + (e.ariaLabel ?? '')).includes(%q))`,
		selector, text)
}

func (p *page) see(selector, text string) {
	p.t.Helper()
	p.until(matches(selector, text) + ".length")
}

func (p *page) seeNo(selector, text string) {
	p.t.Helper()
	p.until("!" + matches(selector, text) + ".length")
}

func (p *page) wantCount(selector, text string, want int) {
	p.t.Helper()
	if got := eval[int](p, matches(selector, text)+".length"); got != want {
		p.t.Errorf("%d of %s contain %q, want %d", got, selector, text, want)
	}
}

// click uses the mouse on the last match, once nothing covers or moves it.
func (p *page) click(selector, text string) {
	p.t.Helper()
	p.clickAt(p.aim(selector, text), 1)
}

// clickAt presses whatever is at a point. A count of 2 makes it the second half of a double click.
func (p *page) clickAt(at [2]float64, count int) {
	p.t.Helper()
	p.do(chromedp.MouseClickXY(at[0], at[1], chromedp.ClickCount(count)))
}

// aim returns the middle of the last match, once it takes a press there.
func (p *page) aim(selector, text string) [2]float64 {
	p.t.Helper()
	p.until(`(async e => {
		for (let before, still = 0; e?.checkVisibility() && !e.ariaBusy; before = String(aim)) {
			e.scrollIntoView({ block: 'nearest' });
			const { x, y, width, height } = e.getBoundingClientRect();
			window.aim = [x + width / 2, y + height / 2];
			const ready = !e.matches(':disabled, [data-settling]') && e.contains(document.elementFromPoint(...aim));
			still = ready && String(aim) === before ? still + 1 : 0;
			if (still === 3) return true;
			await new Promise(requestAnimationFrame);
		}
	})(` + matches(selector, text) + `.at(-1))`)
	return eval[[2]float64](p, "aim")
}

// fill replaces the text of a field.
func (p *page) fill(selector, text string) {
	p.t.Helper()
	p.click(selector, "")
	p.until("document.activeElement.select() ?? true")
	_, err := chromedp.Call(p.ctx, input.InsertText, input.InsertTextParams{Text: text})
	p.must(err)
}

func (p *page) choose(selector, value string) {
	p.t.Helper()
	p.until(fmt.Sprintf("(e => e && (e.value = %q) && e.dispatchEvent(new Event('change')))(document.querySelector(%q))", value, selector))
}

func (p *page) press(keys string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
}

// enter is one event with its text, so that a page that prevents the key prevents the line break too.
func (p *page) enter(modifiers kb.Modifier) {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{
		Type: input.DispatchKeyEventTypeKeyDown, Key: "Enter", Code: "Enter", Text: "\r", WindowsVirtualKeyCode: 13, Modifiers: int64(modifiers),
	})
	p.must(err)
}

// tabTo presses Tab until the control with that text or label has the focus.
func (p *page) tabTo(text string) {
	p.t.Helper()
	for range 40 {
		if eval[bool](p, matches(":is(a, button, input, textarea):focus", text)+".length > 0") {
			return
		}
		p.press(kb.Tab)
	}
	p.t.Fatalf("Tab never reaches %q", text)
}

func (p *page) say(text string) {
	p.t.Helper()
	p.fill(".composer textarea", text)
	p.enter(0)
}

// pressOnArrival makes a pointer's click hit the button with that label as soon as a new one is
// drawn inside selector. From outside, a test could not be sure to come that early.
func (p *page) pressOnArrival(selector, label string) {
	p.t.Helper()
	p.until(fmt.Sprintf(`(known => {
		const watch = () => {
			const button = %[1]s.find(e => !known.includes(e));
			if (!button) return requestAnimationFrame(watch);
			window.swallowed = !button.dispatchEvent(new MouseEvent('click', { bubbles: true, cancelable: true, detail: 1 }));
		};
		return watch();
	})(%[1]s)`, matches(selector+" button", label)))
}

func (p *page) visit(view string) {
	p.t.Helper()
	p.click("nav a", view)
	p.see("nav [aria-current]", view)
}

// downloads returns a new folder that the browser saves files in.
func (p *page) downloads() string {
	p.t.Helper()
	dir := p.t.TempDir()
	_, err := chromedp.CallBrowser(p.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: dir,
	})
	p.must(err)
	return dir
}

func (p *page) scheme(name string) {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}, {Name: "prefers-reduced-motion", Value: "reduce"}},
	})
	p.must(err)
}

func (p *page) screenshot(name string) {
	p.t.Helper()
	if dir := os.Getenv("CHANFLEET_SCREENSHOTS"); dir != "" {
		picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		p.must(err)
		p.must(os.WriteFile(filepath.Join(dir, strings.ReplaceAll(name, "/", "-")+".png"), picture, 0o600))
	}
}

// sideBySide saves earlier screenshots of a phone as one picture. The page is gone afterwards.
func (p *page) sideBySide(name string, parts ...string) {
	p.t.Helper()
	dir := os.Getenv("CHANFLEET_SCREENSHOTS")
	if dir == "" {
		return
	}
	html := []byte(`<body style="margin:0;height:100vh;display:flex;gap:36px;align-items:center;justify-content:center;background:#e0f3f0">`)
	for _, part := range parts {
		html = fmt.Appendf(html, `<img src="file://%s" width=390 style="border:8px solid #151b21;border-radius:34px">`, filepath.Join(dir, part+".png"))
	}
	file := filepath.Join(p.t.TempDir(), "picture.html")
	p.must(os.WriteFile(file, html, 0o600))
	p.do(chromedp.EmulateViewport(int64(36+442*len(parts)), 932, chromedp.EmulateScale(1.5)), chromedp.Navigate("file://"+file))
	p.screenshot(name)
}

//go:build browser

package browser

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/chanfleet/chanfleet/test/rig"
)

// BenchmarkFirstPaint loads the console, logged in, until its chat can be used.
func BenchmarkFirstPaint(b *testing.B) {
	f := rig.New(b)
	f.Channels["web"] = rig.Keys{"type": "web", "cwd": f.Workspaces[0]}
	f.Start()
	p := open(b, loginLink(f))
	p.see(".empty", "Talk to your agent")
	const paint = "performance.getEntriesByName('first-contentful-paint')"
	var painted float64
	for b.Loop() {
		p.do(chromedp.Navigate("about:blank"), chromedp.Navigate(f.URL))
		p.see(".empty", "Talk to your agent")
		p.until(paint + ".length > 0")
		painted += eval[float64](p, paint+"[0].startTime")
	}
	b.ReportMetric(painted/float64(b.N), "paint-ms")
}

// BenchmarkRequestWithADiff runs from a message until its request is drawn with the whole diff.
func BenchmarkRequestWithADiff(b *testing.B) {
	for _, lines := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint(lines), func(b *testing.B) {
			var after strings.Builder
			for i := range lines {
				fmt.Fprintf(&after, "\ttotal%d := round(line%d.Price * rate)\n", i, i)
			}
			f := rig.New(b)
			f.Channels["web"] = rig.Keys{"type": "web", "cwd": f.Workspaces[0], "instructions": edit(filepath.Join(f.Workspaces[0], "total.go"), "", after.String())}
			f.Start()
			p := open(b, loginLink(f))
			for b.Loop() {
				p.say("go")
				p.until(fmt.Sprintf("document.querySelector('.open .lines')?.textContent.includes('total%d ')", lines-1))
				p.until("new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn, 0, true)))")
				b.StopTimer()
				p.click(".open button", "Deny")
				p.say("/clear")
				p.see(".earlier .thread", "")
				p.seeNo(".request", "")
				b.StartTimer()
			}
		})
	}
}

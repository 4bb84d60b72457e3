//go:build browser

package browser

import (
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

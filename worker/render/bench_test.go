package render_test

import (
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/render"
)

// sample is about 500 bytes of a typical reply.
var sample = ticks(`## What changed

The retry loop in 'client.go' **never stopped** when the server sent a *negative* delay.
See [the report](https://example.com/issues/12) for a trace, and the notes below.

1. Clamp the delay to 'maxDelay'.
2. Add a test:
   - zero & negative values
   - a date in the past

'''go
if delay < 0 || delay > maxDelay {
	delay = maxDelay
}
'''

| Case | Before | After |
|------|-------:|------:|
| zero | 0 ms | 50 ms |

> Größere Werte bleiben unverändert. 🙂

`)

func benchmark(b *testing.B, name, markdown string, markup chat.Markup) {
	b.Run(name, func(b *testing.B) {
		b.SetBytes(int64(len(markdown)))
		b.ReportAllocs()
		for b.Loop() {
			render.Split(markdown, "", chat.Format{Markup: markup, Limit: 4096, Unit: chat.UTF16})
		}
	})
}

func BenchmarkSplit(b *testing.B) {
	benchmark(b, "short", "done m000007\n", chat.TelegramHTML)
	benchmark(b, "words", strings.Repeat("plain words of a long reply ", 1250), chat.TelegramHTML)
	for _, markup := range markups {
		benchmark(b, string(markup)+"/1KB", strings.Repeat(sample, 1<<10/len(sample)), markup)
		benchmark(b, string(markup)+"/1MB", strings.Repeat(sample, 1<<20/len(sample)), markup)
	}
}

func BenchmarkHostile(b *testing.B) {
	for name, markdown := range hostileShapes(1 << 20) {
		benchmark(b, name, markdown, chat.GitLabMarkdown)
	}
}

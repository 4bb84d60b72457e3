package wire_test

import (
	"testing"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
)

func TestHeadline(t *testing.T) {
	for markdown, want := range map[string]string{
		"## **Done**  \nmore":  "Done",
		"\n```go\nx := 1\n```": "x := 1",
		`\[a\_b\] &lt;`:        "[a_b] <",
		"一二三四五六七八九十":           "一二三四五六七…",
		"___":                  "…",
	} {
		if got := wire.Headline(markdown, 8); got != want {
			t.Errorf("the headline of %q is %q, want %q", markdown, got, want)
		}
	}
}

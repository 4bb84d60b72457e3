package render

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/chanfleet/chanfleet/worker/chat"
)

func TestALongTextIsParsedInBoundedSections(t *testing.T) {
	code := strings.Repeat("- *a*\n", maxSection/2)
	for _, source := range []string{"````go\n```\n" + code + "````\n", code, strings.Repeat("字", maxSection)} {
		for section := range sections(source) {
			if len(section) > maxSection+10 || !utf8.ValidString(section) {
				t.Fatalf("a section has %d bytes, or a broken character", len(section))
			}
		}
	}
	lines := 0
	for _, piece := range Split("````go\n```\n"+code+"````\n", "", chat.Format{Markup: chat.TelegramHTML, Limit: 4096}) {
		if lines += strings.Count(piece.Text, "- *a*"); !strings.HasPrefix(piece.Text, "<pre>") {
			t.Fatalf("a piece is not code: %.40q", piece.Text)
		}
	}
	if lines != maxSection/2 {
		t.Errorf("%d of %d lines are there", lines, maxSection/2)
	}
}

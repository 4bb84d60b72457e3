package render

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/chanfleet/chanfleet/worker/chat"
)

func TestALongTextIsParsedInBoundedSections(t *testing.T) {
	code := strings.Repeat("- *a*\n", 2*maxSection)
	for source, most := range map[string]int{
		"````go\n```\n" + code + "````\n": maxCode + 2*maxSection, "```\n" + code: maxSection, code: maxSection, strings.Repeat("字", maxSection): maxSection,
	} {
		for section := range sections(source) {
			if len(section) > most+10 || !utf8.ValidString(section) {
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
	if lines != 2*maxSection {
		t.Errorf("%d of %d lines are there", lines, 2*maxSection)
	}
}

func TestALongCodeBlockIsOnePieceWhereItFits(t *testing.T) {
	source := "Before\n\n```diff\n" + strings.Repeat("+a line\n", maxCode/8) + "```\n\nAfter"
	if pieces := Split(source, "", chat.Format{Markup: chat.WebHTML, Limit: 1 << 20}); len(pieces) != 1 {
		t.Errorf("it is cut into %d", len(pieces))
	}
}

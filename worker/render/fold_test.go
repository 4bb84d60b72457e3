package render

import (
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/worker/chat"
)

func TestFoldedTextStaysApartFromTheAnswer(t *testing.T) {
	for markup, want := range map[chat.Markup]string{
		chat.TelegramHTML:   "<blockquote expandable>Looking.\n\n<pre>open</pre></blockquote>\n\n<blockquote>Quoted.</blockquote>\n\nDone.",
		chat.WebHTML:        "<details><p>Looking.</p><pre><code>open</code></pre></details><blockquote><p>Quoted.</p></blockquote><p>Done.</p>",
		chat.GitHubMarkdown: "<details>\n\nLooking.\n\n```\nopen\n```\n\n</details>\n\n> Quoted.\n\nDone.",
		chat.Markdown:       "> Looking.\n>\n> ```\n> open\n> ```\n\n> Quoted.\n\nDone.",
	} {
		pieces := Message{Folded: "Looking.\n\n```\nopen", Text: "\n\n> Quoted.\n\nDone."}.Split(chat.Format{Markup: markup})
		if len(pieces) != 1 || pieces[0].Text != want {
			t.Errorf("%s: got %q, want %q", markup, pieces, want)
		}
	}
}

func TestEachPieceOfALongFoldIsFolded(t *testing.T) {
	message := Message{Folded: strings.Repeat("I look at the next file.\n\n", 20), Text: "Done."}
	pieces := message.Split(chat.Format{Markup: chat.TelegramHTML, Limit: 200, Unit: chat.Bytes})
	steps := 0
	for _, piece := range pieces {
		inside, _, _ := strings.Cut(piece.Text, "</blockquote>")
		if len(piece.Text) > 200 {
			t.Errorf("%q is over the limit", piece.Text)
		} else if strings.HasPrefix(inside, "<blockquote expandable>") {
			steps += strings.Count(inside, "next file")
		}
	}
	if last := pieces[len(pieces)-1].Text; steps != 20 || !strings.HasSuffix(last, "Done.") {
		t.Errorf("%d steps are folded, and the end is %q", steps, last)
	}
}

func TestAFooterStandsApartFromWhateverTheTextEndsIn(t *testing.T) {
	for text, want := range map[string]string{
		"":                "<b>end</b>",
		"```\nopen":       "<pre>open</pre>\n\n<b>end</b>",
		"- a\n- b":        "• a\n• b\n\n<b>end</b>",
		"- ~~~\n  inside": "• <pre>inside</pre>\n\n<b>end</b>",
	} {
		pieces := Message{Text: text, Footer: "**end**"}.Split(chat.Format{Markup: chat.TelegramHTML})
		if len(pieces) != 1 || pieces[0].Text != want {
			t.Errorf("%q: got %q, want %q", text, pieces, want)
		}
	}
}

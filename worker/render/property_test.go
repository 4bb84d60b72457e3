package render_test

import (
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/render"
)

var units = []chat.Unit{chat.Bytes, chat.Runes, chat.UTF16}

// fragments are joined at random. Their Cyrillic, Han and emoji are content,
// which no rendering may drop.
var fragments = strings.Split(ticks("да¦слово ¦日本¦🙂¦👩‍👩‍👧¦a¦1¦ ¦ ¦\n¦\n¦\n\n¦\t¦    ¦*¦**¦***¦_¦~~¦'¦''¦\n'''\n¦\n'''go\n¦\n~~~\n¦"+
	"\n# ¦#¦\n> ¦> ¦\n- ¦\n  - ¦\n1. ¦\n7) ¦\n- [x] ¦\n---\n¦=¦-¦.¦:¦(¦)¦[¦]¦![¦!¦](https://x.io/a_(b)?c&d)¦](/tmp/ф)¦](javascript:x)¦"+
	"\n[r]: https://x.io\n¦[r]¦ https://x.io/@a ¦<https://x.io>¦<¦>¦<b>¦&¦&amp;¦&#10;¦&#64;¦\\¦$¦\"¦|¦\n|а|б|\n|-|:-:|\n¦"+
	"**ж**¦*з*¦~~и~~¦'к'¦@¦@all¦@everyone¦<@U1>¦<!channel>¦<at id=all>¦/¦\n/close\n¦/merge "), "¦")

func documents() *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		parts := rapid.SliceOfN(rapid.SampledFrom(fragments), rapid.IntRange(1, 60).Draw(t, "least"), 200)
		return strings.Join(parts.Draw(t, "fragments"), "")
	})
}

func formats() *rapid.Generator[chat.Format] {
	return rapid.Custom(func(t *rapid.T) chat.Format {
		return chat.Format{
			Markup: rapid.SampledFrom(markups).Draw(t, "markup"),
			Limit:  rapid.IntRange(16, 600).Draw(t, "limit"),
			Unit:   rapid.SampledFrom(units).Draw(t, "unit"),
		}
	})
}

func content(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cyrillic, unicode.Han) || r > 0xffff {
			return r
		}
		return -1
	}, s)
}

func TestPiecesAreValidAndLoseNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		markdown, f := documents().Draw(t, "markdown"), formats().Draw(t, "format")
		label := rapid.SampledFrom([]string{"", "[a · b]", "/close @all <b> *"}).Draw(t, "label")
		for _, f.Markup = range markups {
			text, plain := read(t, render.Split(markdown, label, f), f)
			if want := content(markdown); !isSubsequence(want, text) || !isSubsequence(want, plain) {
				t.Fatalf("%s lost some of %q:\n%q\n%q", f.Markup, markdown, text, plain)
			}
		}
	})
}

// No mark may be left over, and no text may be taken for one.
func TestMarkdownShowsWhatHTMLShows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		markdown := documents().Draw(t, "markdown")
		show := func(markup chat.Markup) string {
			f := chat.Format{Markup: markup, Limit: 1 << 20}
			text, _ := read(t, render.Split(markdown, "", f), f)
			return ink(text)
		}
		for _, markup := range []chat.Markup{chat.Markdown, chat.GitHubMarkdown, chat.GitLabMarkdown} {
			if got, want := show(markup), show(chat.WebHTML); got != want {
				t.Fatalf("%q in %s\n%q\n got %q\nwant %q", markdown, markup,
					render.Split(markdown, "", chat.Format{Markup: markup})[0].Text, got, want)
			}
		}
	})
}

func TestQuotedTextIsShownLiterally(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := "x" + documents().Draw(t, "text") + "x"
		show := func(markdown string) string {
			return render.Split(markdown, "", chat.Format{Markup: chat.WebHTML})[0].Plain
		}
		if got := show(render.Code(text)); got != text {
			t.Fatalf("Code: got %q, want %q", got, text)
		}
		if got, want := show(render.Span(text)), strings.ReplaceAll(text, "\n", " "); got != want {
			t.Fatalf("Span: got %q, want %q", got, want)
		}
		lines := strings.Split(text, "\n")
		for i := range lines {
			lines[i] = strings.TrimRight(lines[i], " \t")
		}
		if got, want := show(render.Escape(text)), strings.Join(lines, "\n"); got != want {
			t.Fatalf("Escape: got %q, want %q", got, want)
		}
	})
}

// hostileShapes returns about n bytes of each input that is hard on a parser or
// a splitter.
func hostileShapes(n int) map[string]string {
	fill := func(s string) string { return strings.Repeat(s, n/len(s)) }
	return map[string]string{
		"quotes":        fill(">") + "x",
		"lists":         fill("- ") + "x",
		"items":         fill("- - - - - - - - x\n"),
		"stars":         fill("*") + "x" + fill("*"),
		"emphasis":      fill("*a **b ") + fill(" b** a*"),
		"unmatched":     fill("*a_ "),
		"entities":      fill("**a** b\n\n"),
		"brackets":      fill("[") + "x" + fill("]"),
		"open links":    fill("[a]("),
		"paragraphs":    fill(strings.Repeat("[a](", 120) + "\n\n"),
		"images":        fill("![") + "x" + fill("](https://x.io)"),
		"backticks":     fill("`a ``b "),
		"escaped ticks": fill("\\``a "),
		"closers":       "a**b" + fill("c* "),
		"angles":        fill("<a"),
		"ampersands":    fill("&a"),
		"addresses":     "https://x.io " + fill("(www.a"),
		"long link":     "[a](https://x.io/" + fill("a") + ")",
		"references":    "[r]: https://x.io/" + strings.Repeat("a", 900) + "\n\n" + fill("[r]\n\n"),
		"definitions":   fill("[a]: b\n"),
		"wide table":    fill("|a") + "\n" + fill("|-") + "\n" + fill("b\n"),
		"one row":       fill("|a") + "\n" + fill("|-"),
		"long table":    "a|b\n-|-\n" + fill("1|2\n"),
		"long cell":     "a|b\n-|-\n1|" + fill("2"),
		"grapheme":      "a" + fill("\u0301"),
		"han":           fill("日"),
		"spaces":        "a" + fill(" ") + "b",
		"empty code":    "```\na" + fill("\n") + "b",
		"slashes":       "```\n" + fill(" /"),
	}
}

func TestHostileShapesStayValid(t *testing.T) {
	for name, markdown := range hostileShapes(12 << 10) {
		t.Run(name, func(t *testing.T) {
			for _, markup := range []chat.Markup{chat.TelegramHTML, chat.GitLabMarkdown, chat.WebHTML} {
				f := chat.Format{Markup: markup, Limit: 2000, Unit: chat.UTF16}
				pieces := render.Split(markdown, "[a]", f)
				if read(t, pieces, f); len(pieces) == 0 || len(pieces)*f.Limit > 20*len(markdown) {
					t.Errorf("%s: %d bytes gave %d pieces", markup, len(markdown), len(pieces))
				}
			}
		})
	}
}

func FuzzSplit(f *testing.F) {
	f.Add(strings.Join(fragments, ""), "[a · b]", uint8(2), uint16(80))
	f.Add("a\x00\xff\r/close\r", "\xff\n", uint8(9), uint16(0))
	for i := range markups {
		f.Add(sample, "", uint8(i), uint16(40*i))
	}
	for _, markdown := range hostileShapes(64) {
		f.Add(markdown, "", uint8(len(markdown)), uint16(30))
	}
	f.Fuzz(func(t *testing.T, markdown, label string, dialect uint8, limit uint16) {
		format := chat.Format{Markup: markups[int(dialect)%len(markups)], Limit: 16 + int(limit), Unit: units[limit%3]}
		pieces := render.Split(markdown, label, format)
		if read(t, pieces, format); len(pieces) == 0 && strings.TrimSpace(markdown) != "" {
			t.Fatal("no pieces")
		}
		render.Links(markdown)
	})
}

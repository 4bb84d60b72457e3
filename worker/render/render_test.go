package render_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/render"
)

// readable lets expectations hold backticks, and show zero-width spaces.
func readable(s string) string {
	return strings.NewReplacer("`", "'", "\u200b", "°").Replace(s)
}

func ticks(s string) string { return strings.ReplaceAll(s, "'", "`") }

func only(t *testing.T, markdown, label string, markup chat.Markup) render.Piece {
	t.Helper()
	pieces := render.Split(markdown, label, chat.Format{Markup: markup, Limit: 4096, Unit: chat.UTF16})
	if len(pieces) != 1 {
		t.Fatalf("%q gave %d pieces, want 1", markdown, len(pieces))
	}
	return pieces[0]
}

func TestDialects(t *testing.T) {
	const (
		inline = "**b** *i* ~~s~~ 'c<' a_b_c <T>\n[l](https://x.io/?a=1&b) ![p](https://x.io/p.png) [f](/etc/f)"
		blocks = "# H\n\n3. a\n   - b\n4. c\n\n> q\n> > r\n\n'''go\nif a < b {}\n'''"
		table  = "| k | n |\n|---|--:|\n| 日本 | 1 |\n| a | 100 |"
		grid   = "k    |   n\n-----+----\n日本 |   1\na    | 100"
	)
	for markup, cases := range map[chat.Markup][][2]string{
		chat.PlainText: {
			{inline, "b i s c< a_b_c <T>\nl (https://x.io/?a=1&b) p (https://x.io/p.png) f (/etc/f)"},
			{blocks, "H\n\n3. a\n   • b\n4. c\n\n> q\n> \n> > r\n\nif a < b {}"},
			{table, grid},
			{"<@all> <'at' id=all>", "<°@all> <°at id=all>"},
			{"42.", "42."},
			{"1. a\n1. b\n7. c", "1. a\n2. b\n7. c"},
			{"- [x] a\n- [ ] b", "• ☑ a\n• ☐ b"},
			{"a|b\n-|-\n1|2|3", "a | b\n--+------\n1 | 2 | 3"},
			{"Intro\n|a|\n|-|\n|1|\n---", "Intro\n\na\n-\n1\n\n———"},
			{"[1]: https://x.io", "[1]: https://x.io"},
			{"<std::vector> git@x.io:a https://x.io/__init__.py", "<std::vector> git@x.io:a https://x.io/__init__.py"},
			{"a\x00\xff\r\nb", "a\ufffd\ufffd\nb"},
			{"'''\n'''", "''' '''"},
		},
		chat.TelegramHTML: {
			{inline, "<b>b</b> <i>i</i> <s>s</s> <code>c&lt;</code> a_b_c &lt;T&gt;\n" +
				`<a href="https://x.io/?a=1&amp;b">l</a> <a href="https://x.io/p.png">p</a> f (/etc/f)`},
			{blocks, "<b>H</b>\n\n3. a\n   • b\n4. c\n\n<blockquote>q\n\nr</blockquote>\n\n" +
				`<pre><code class="language-go">if a &lt; b {}</code></pre>`},
			{table, "<pre>" + grid + "</pre>"},
			{"**a 'b'** ['c'](https://x.io)", `<b>a </b><code>b</code> <a href="https://x.io">c</a>`},
			{"@alice /help@bot", "<code>@alice</code> /help@bot"},
			{"https://x.io/@a", `<a href="https://x.io/@a">https://x.io/@a</a>`},
			{"[me](tg://user?id=1)", "me (tg://user?id=1)"},
		},
		chat.WebHTML: {
			{blocks, `<h1>H</h1><ol><li value="3">a<ul><li>b</li></ul></li><li value="4">c</li></ol>` +
				"<blockquote><p>q</p><blockquote><p>r</p></blockquote></blockquote>" +
				`<pre><code class="language-go">if a &lt; b {}</code></pre>`},
			{"a|b\n-|-:\n1|*2*", `<table><tr><th>a</th><th align="right">b</th></tr>` + "\n" +
				`<tr><td>1</td><td align="right"><em>2</em></td></tr></table>`},
			{"<script>x</script>\n[a](javascript:x)", "<p>&lt;script&gt;x&lt;/script&gt;<br>\na (javascript:x)</p>"},
			{`![a](<https://x.io/" x=>)`, `<p><a href="https://x.io/%22%20x=" target="_blank" rel="noopener noreferrer">a</a></p>`},
			{"'''\"><b>\nx\n'''", "<p>\"&gt;&lt;b&gt;</p><pre><code>x</code></pre>"},
		},
		chat.SlackMrkdwn: {
			{inline, "*b* _i_ ~s~ 'c&lt;' a_b_c &lt;T&gt;\n<https://x.io/?a=1&amp;b|l> <https://x.io/p.png|p> f (/etc/f)"},
			{blocks, "*H*\n\n3. a\n   • b\n4. c\n\n> q\n> \n> r\n\n'''\nif a &lt; b {}\n'''"},
			{table, "'''\n" + grid + "\n'''"},
			{"<!channel> <@U1> @here", "&lt;!channel&gt; &lt;@°U1&gt; @°here"},
			{"a**b**c", "a°*b*°c"},
			{"Copy *.go to ~/bin or ~/src", "Copy *.go to ~/bin or ~/src"},
			{`\*a\* and \~b`, "*°a* and ~°b"},
		},
		chat.DiscordMarkdown: {
			{inline, "**b** *i* ~~s~~ 'c<' a\\_b\\_c \\<T>\n[l](<https://x.io/?a=1&b>) [p](<https://x.io/p.png>) f (/etc/f)"},
			{"#### H\nhttps://x.io", "**H**\n\n<https://x.io>"},
			{"[my_file.go](https://x.io) [a\\*b](https://x.io)", "[my_file.go](<https://x.io>) a\\*b (<https://x.io>)"},
			{"@everyone <@&1>", "@°everyone \\<°@&1>"},
			{"~~~\n'''\n~~~", "'''\n'°'°'\n'''"},
		},
		chat.Markdown: {
			{inline, "**b** *i* ~~s~~ 'c<' a_b_c &lt;T>  \n[l](https://x.io/?a=1&b) [p](https://x.io/p.png) f (/etc/f)"},
			{blocks, "# H\n\n3. a\n   - b\n4. c\n\n> q\n>\n> > r\n\n'''go\nif a < b {}\n'''"},
			{"'<@u>' <qqbot-at-everyone />", "'<°@u>' &lt;qqbot-at-everyone />"},
			{`~~a\~ *b*~~`, `~~a\~°~~ *~~b~~*`},
			{"\\![a](https://x.io)", "!°[a](https://x.io)"},
		},
		chat.WeChatMarkdown: {
			{inline, "**b** i s 'c<' a_b_c <T>\nl (https://x.io/?a=1&b) p (https://x.io/p.png) f (/etc/f)"},
			{"'''go\nx\n'''\n\n|a|\n|-|\n|b\\|c|", "'''go\nx\n'''\n\n| a |\n| --- |\n| b\\|c |"},
		},
		chat.DingTalkMarkdown: {
			{"a\nb", "a  \nb"},
			{table, "'''\n" + grid + "\n'''"},
		},
		chat.FeishuMarkdown: {
			{"<at id=all></at> 2\\*3", "&#60;at id=all>&#60;/at> 2&#42;3"},
			{strings.Repeat("|a|\n|-|\n\n", 4), strings.Repeat("| a |\n| --- |\n\n", 3) + "'''\na\n'''"},
		},
		chat.GitHubMarkdown: {
			{"@a &#64;b '@c' d@e.io https://x.io/@f", "@°a @°b '@c' d@e.io <https://x.io/@f>"},
			{table, "| k | n |\n| --- | --: |\n| 日本 | 1 |\n| a | 100 |"},
		},
		chat.GitLabMarkdown: {
			{"/close\n/merge @all", "\\/close  \n\\/merge @°all"},
			{"'''\n/close\n// c\n/usr/bin\n'''", "'''\n°/close\n// c\n/usr/bin\n'''"},
		},
	} {
		t.Run(string(markup), func(t *testing.T) {
			for _, c := range cases {
				if got := readable(only(t, ticks(c[0]), "", markup).Text); got != c[1] {
					t.Errorf("%q\n got %q\nwant %q", c[0], got, c[1])
				}
			}
		})
	}
}

func TestPlainStaysDefused(t *testing.T) {
	for _, c := range []struct {
		markup         chat.Markup
		markdown, want string
	}{
		{chat.GitLabMarkdown, "**/close**\n'@all'", "°/close\n@°all"},
		{chat.GitHubMarkdown, "'<img> ![a](b) &#64;c'", "<°img> !°[a](b) &°#64;c"},
		{chat.SlackMrkdwn, "'<!channel>'", "&lt;!channel&gt;"},
		{chat.DiscordMarkdown, "@**everyone**", "@°everyone"},
		{chat.FeishuMarkdown, "<at id=all>", "<°at id=all>"},
		{chat.TelegramHTML, "@alice", "@°alice"},
	} {
		if got := readable(only(t, ticks(c.markdown), "", c.markup).Plain); got != c.want {
			t.Errorf("%s: %q gave %q, want %q", c.markup, c.markdown, got, c.want)
		}
	}
}

func TestBlankInputGivesNoPieces(t *testing.T) {
	if pieces := render.Split(" \r\n\t", "[a]", chat.Format{Limit: 10}); pieces != nil {
		t.Errorf("got %q", pieces)
	}
}

func TestWhereItCuts(t *testing.T) {
	for _, c := range []struct {
		name, markdown, label string
		markup                chat.Markup
		limit                 int
		want                  []string
	}{
		{"block", "aaa bbb ccc\n\nd\ne f g h i", "", chat.PlainText, 18, []string{"aaa bbb ccc", "d\ne f g h i"}},
		{"line", "aaa bbb ccc\nd e f g h i", "", chat.PlainText, 18, []string{"aaa bbb ccc", "d e f g h i"}},
		{"word", "a\n\nbbb ccc ddd eee", "", chat.PlainText, 16, []string{"a\n\nbbb ccc ddd", "eee"}},
		{"grapheme", "🇩🇪🇫🇷🇯🇵", "", chat.PlainText, 5, []string{"🇩🇪🇫🇷", "🇯🇵"}},
		{"mention", "aaaaaaaa@bbb", "", chat.TelegramHTML, 8, []string{"aaaaaaaa", "@\u200bbbb"}},
		{"style", "**aaa bbb**", "", chat.TelegramHTML, 12, []string{"<b>aaa</b>", "<b>bbb</b>"}},
		{"label", "aaaaa bbbbb", "[<x>]", chat.TelegramHTML, 19, []string{"[&lt;x&gt;] aaaaa", "[&lt;x&gt;] bbbbb"}},
		{"list", "8. aaa\n9. bbb\n10. ccc", "", chat.Markdown, 15, []string{"8. aaa\n9. bbb", "10. ccc"}},
		{"table", "|h|\n|-|\n|aaaaaaaaaaaaaa|\n|bbbbbbbbbbbbbb|", "", chat.Markdown, 44,
			[]string{"| h |\n| --- |\n| aaaaaaaaaaaaaa |", "| h |\n| --- |\n| bbbbbbbbbbbbbb |"}},
	} {
		var got []string
		for _, p := range render.Split(c.markdown, c.label, chat.Format{Markup: c.markup, Limit: c.limit, Unit: chat.Runes}) {
			got = append(got, p.Text)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestLongCodeLineRejoins(t *testing.T) {
	line := strings.Repeat("🙂", 3000)
	for markup, tags := range map[chat.Markup][2]string{
		chat.TelegramHTML: {"<pre>", "</pre>"}, chat.Markdown: {"```\n", "\n```"},
	} {
		pieces := render.Split(render.Code(line), "", chat.Format{Markup: markup, Limit: 4096, Unit: chat.UTF16})
		var parts []string
		for _, p := range pieces {
			inner, opened := strings.CutPrefix(p.Text, tags[0])
			inner, closed := strings.CutSuffix(inner, tags[1])
			if !opened || !closed {
				t.Errorf("%s: a piece is not one closed block", markup)
			}
			parts = append(parts, inner)
		}
		if joined := strings.Join(parts, ""); len(pieces) != 2 || joined != line {
			t.Errorf("%s: %d pieces hold %d of %d bytes", markup, len(pieces), len(joined), len(line))
		}
	}
}

func TestPiecesAreWellFilled(t *testing.T) {
	for _, markup := range markups {
		pieces := render.Split(strings.Repeat("some words & more ", 2000), "", chat.Format{Markup: markup, Limit: 2000})
		for i, p := range pieces[:len(pieces)-1] {
			if len(p.Text) < 1900 {
				t.Errorf("%s: piece %d has only %d bytes", markup, i, len(p.Text))
			}
		}
	}
}

func TestLongParagraphKeepsItsFormatting(t *testing.T) {
	f := chat.Format{Markup: chat.TelegramHTML, Limit: 4096, Unit: chat.UTF16}
	text, _ := read(t, render.Split(strings.Repeat("**bold** and `code`\n", 2000), "", f), f)
	if want := strings.Repeat("boldandcode", 2000); ink(text) != want {
		t.Errorf("%d marks are left as text", len(ink(text))-len(want))
	}
}

func TestLinks(t *testing.T) {
	got := render.Links(ticks("![a](out/a.png) '[b](b)' [c][1] https://x.io d@e.io\n\n    [f](f)\n\n[1]: <c d.txt>"))
	want := []render.Link{{Dest: "out/a.png", Image: true}, {Dest: "c d.txt"}, {Dest: "https://x.io"}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func ExampleSplit() {
	format := chat.Format{Markup: chat.TelegramHTML, Limit: 4096, Unit: chat.UTF16}
	for _, piece := range render.Split("**Done**: see `List<T>`", "[fix]", format) {
		fmt.Println(piece.Text)
		fmt.Println(piece.Plain)
	}
	// Output:
	// [fix] <b>Done</b>: see <code>List&lt;T&gt;</code>
	// [fix] Done: see List<T>
}

var markups = []chat.Markup{
	chat.PlainText, chat.Markdown, chat.TelegramHTML, chat.WebHTML, chat.SlackMrkdwn, chat.DiscordMarkdown,
	chat.DingTalkMarkdown, chat.FeishuMarkdown, chat.WeChatMarkdown, chat.GitHubMarkdown, chat.GitLabMarkdown,
}

package render_test

import (
	"bytes"
	"html"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/render"
)

// The readers here take a piece as its platform would, and share no code with
// the package.

type failer interface {
	Fatalf(format string, args ...any)
}

var (
	tagPattern  = regexp.MustCompile(`<(/?)(\w*)([^<>]*)>|[<>]|&(?:amp;|lt;|gt;)?`)
	attributes  = regexp.MustCompile(`^( (href="(?i:https?://|mailto:)[^"]+|class="language-[\w+#.-]+|value="\d+|align="\w+|target="_blank|rel="[a-z ]+)")*$`)
	safeScheme  = regexp.MustCompile(`^(?i:https?://|mailto:)`)
	slackLink   = regexp.MustCompile(`<((?i:https?://|mailto:)[^<>|]*)\|?([^<>]*)>`)
	quickAction = regexp.MustCompile(`(?m)^\s*/\w+(\s|$)`)
	mention     = regexp.MustCompile(`(^|[^a-zA-Z0-9])@\w`)
	ping        = regexp.MustCompile(`<@|<at[ >]|<qqbot-|@everyone|@here`)
	gfmParser   = parser.New(parser.WithExtensions(extension.NewGFMParser()))

	telegramTags = strings.Fields("b i s a code pre blockquote")
	webTags      = strings.Fields("strong em del a code pre blockquote p br hr h1 h2 h3 h4 h5 h6 ul ol li table tr th td")
)

// read checks every piece alone, and returns all that they show.
func read(t failer, pieces []render.Piece, f chat.Format) (text, plain string) {
	var texts, plains strings.Builder
	for _, p := range pieces {
		for _, s := range []string{p.Text, p.Plain} {
			if size(s, f.Unit) > f.Limit || strings.TrimSpace(s) == "" || !utf8.ValidString(s) || strings.Contains(s, "\x00") {
				t.Fatalf("%q is too long, blank or not text", s)
			}
		}
		if isLive(p, f.Markup) {
			t.Fatalf("%q would notify someone or run a command", p)
		}
		switch f.Markup {
		case chat.PlainText, chat.WeChatMarkdown:
			texts.WriteString(p.Text)
		case chat.TelegramHTML, chat.WebHTML:
			texts.WriteString(readHTML(t, p.Text, f.Markup == chat.TelegramHTML))
		case chat.SlackMrkdwn, chat.DiscordMarkdown:
			texts.WriteString(readTicked(t, p.Text, f.Markup == chat.SlackMrkdwn))
		default:
			texts.WriteString(readGFM(t, p.Text, f.Markup))
		}
		plains.WriteString(p.Plain)
	}
	return texts.String(), plains.String()
}

func size(s string, unit chat.Unit) int {
	switch unit {
	case chat.Runes:
		return utf8.RuneCountInString(s)
	case chat.UTF16:
		return len(utf16.Encode([]rune(s)))
	}
	return len(s)
}

func isLive(p render.Piece, markup chat.Markup) bool {
	both := p.Text + "\n" + p.Plain
	switch markup {
	case chat.WebHTML:
		return false
	case chat.TelegramHTML, chat.GitHubMarkdown:
		return mention.MatchString(p.Plain)
	case chat.GitLabMarkdown:
		return mention.MatchString(p.Plain) || quickAction.MatchString(both)
	case chat.SlackMrkdwn:
		return strings.Contains(p.Plain, "<")
	}
	return ping.MatchString(both)
}

func readHTML(t failer, s string, telegram bool) string {
	allowed := webTags
	if telegram {
		allowed = telegramTags
	}
	var open []string
	entities := 0
	shown := tagPattern.ReplaceAllStringFunc(s, func(token string) string {
		m := tagPattern.FindStringSubmatch(token)
		closing, name := m[1] != "", m[2]
		switch {
		case token[0] == '&' && len(token) > 1:
			return html.UnescapeString(token)
		case !slices.Contains(allowed, name) || !attributes.MatchString(m[3]):
			t.Fatalf("%q is not allowed in %q", token, s)
		case name == "br" || name == "hr":
		case closing && (len(open) == 0 || open[len(open)-1] != name):
			t.Fatalf("%q closes nothing in %q", token, s)
		case closing:
			open = open[:len(open)-1]
		case telegram && !telegramNests(open, name):
			t.Fatalf("%s is inside %v in %q", name, open, s)
		default:
			open = append(open, name)
			entities++
		}
		return ""
	})
	if len(open) > 0 || telegram && entities > 100 {
		t.Fatalf("%v left open, %d entities in %q", open, entities, s)
	}
	return shown
}

func telegramNests(open []string, name string) bool {
	return !slices.ContainsFunc(open, func(outer string) bool {
		if outer == "pre" {
			return name != "code"
		}
		return outer == name || outer == "code" || outer != "blockquote" && (name == "code" || name == "pre")
	})
}

func readTicked(t failer, s string, slack bool) string {
	if strings.Count(s, "```")%2 != 0 {
		t.Fatalf("a fence is left open in %q", s)
	}
	if !slack {
		return s
	}
	if s = slackLink.ReplaceAllString(s, "$2 $1"); strings.Contains(s, "<") {
		t.Fatalf("%q has a control sequence", s)
	}
	return html.UnescapeString(s)
}

func readGFM(t failer, s string, markup chat.Markup) string {
	source := []byte(s)
	var shown, prose bytes.Buffer
	tables := 0
	_ = ast.Walk(gfmParser.Parse(source), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := n.(type) {
		case *ast.Text:
			shown.WriteString(n.Value.Value(source))
			prose.WriteString(n.Value.Value(source))
			return ast.WalkContinue, nil
		case *ast.CodeSpan:
			shown.WriteString(n.Value.Value(source))
		case *ast.CodeBlock:
			shown.Write(n.Value.Bytes(source))
		case *ast.AutoLink:
			shown.WriteString(n.Label.Value(source))
		case *ast.Link:
			if !safeScheme.MatchString(n.Destination.Value(source)) {
				t.Fatalf("%q has an unsafe link", s)
			}
		case *ast.Image, *ast.RawHTML, *ast.HTMLBlock, *ast.LinkReferenceDefinition:
			t.Fatalf("%q has a node of kind %v", s, n.Kind())
		case *gfm.Table:
			tables++
		}
		prose.WriteByte(' ')
		return ast.WalkContinue, nil
	})
	forge := markup == chat.GitHubMarkdown || markup == chat.GitLabMarkdown
	if forge && mention.Match(prose.Bytes()) || markup == chat.FeishuMarkdown && tables > 3 {
		t.Fatalf("%q has a mention, or too many tables", s)
	}
	return shown.String()
}

// ink returns the characters of s that can be seen.
func ink(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '\u200b' {
			return -1
		}
		return r
	}, s)
}

func isSubsequence(part, whole string) bool {
	for _, r := range part {
		var found bool
		if _, whole, found = strings.Cut(whole, string(r)); !found {
			return false
		}
	}
	return true
}

package forge

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
)

var markdownParser = sync.OnceValue(func() parser.Parser { return parser.New() })

// cutMentions removes each @login that stands in the author's own prose. One in
// code, a link, an HTML comment or a quotation is none: quoting a stranger's
// request must not make it one's own.
func cutMentions(markdown, login string) (rest string, found bool) {
	if !strings.Contains(strings.ToLower(markdown), "@"+strings.ToLower(login)) {
		return "", false
	}
	markdown = strings.ReplaceAll(markdown, "\r\n", "\n")
	var kept strings.Builder
	done := 0
	_ = ast.Walk(markdownParser().Parse([]byte(markdown)), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		switch n := n.(type) {
		case *ast.Blockquote, *ast.Link, *ast.Image:
			return ast.WalkSkipChildren, nil
		case *ast.Text:
			span := n.Value.Index()
			for at := max(span.Start, done); entering && at < span.Stop; at++ {
				if isMention(markdown, at, login) {
					kept.WriteString(markdown[done:at])
					done = at + 1 + len(login)
					if before, _ := utf8.DecodeLastRuneInString(markdown[:at]); at == 0 || unicode.IsSpace(before) {
						done = len(markdown) - len(strings.TrimLeft(markdown[done:], ",: "))
					}
				}
			}
		}
		return ast.WalkContinue, nil
	})
	return strings.TrimSpace(kept.String() + markdown[done:]), done > 0
}

func isMention(text string, at int, login string) bool {
	end := at + 1 + len(login)
	if text[at] != '@' || end > len(text) || !strings.EqualFold(text[at+1:end], login) {
		return false
	}
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	// A dot or a slash may end the name, or continue it as "@bot.two" or "@bot/team".
	after, _ := utf8.DecodeRuneInString(strings.TrimLeft(text[end:min(end+2, len(text))], "./"))
	return !inLogin(before) && before != '/' && !inLogin(after)
}

func inLogin(r rune) bool {
	return r == '-' || r == '_' || r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

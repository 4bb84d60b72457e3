package fake

import (
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
)

var markdownParser = sync.OnceValue(func() parser.Parser { return parser.New(parser.WithExtensions(extension.NewGFMParser())) })

// MarkdownText is what a reader sees of Markdown.
func MarkdownText(markdown string) string {
	source := []byte(markdown)
	var shown strings.Builder
	_ = ast.Walk(markdownParser().Parse(source), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			if _, block := n.(ast.BlockNode); block && n.NextSibling() != nil {
				shown.WriteByte('\n')
			}
			return ast.WalkContinue, nil
		}
		switch n := n.(type) {
		case *ast.Text:
			shown.WriteString(n.Value.Value(source))
			if n.SoftLineBreak() || n.HardLineBreak() {
				shown.WriteByte('\n')
			}
		case *ast.CodeSpan:
			shown.WriteString(n.Value.Value(source))
		case *ast.CodeBlock:
			shown.Write(n.Value.Bytes(source))
		case *ast.AutoLink:
			shown.WriteString(n.Label.Value(source))
		}
		return ast.WalkContinue, nil
	})
	return strings.TrimRight(shown.String(), "\n")
}

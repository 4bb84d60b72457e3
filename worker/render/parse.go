package render

import (
	"bytes"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"
)

// Goldmark takes quadratic time on some shapes. Past these bounds, which prose
// does not come near, syntax is shown as it was written.
const (
	maxDepth     = 16       // of block nodes; a level of a list takes two
	freeMarks    = 128      // inline marks that any block may have
	maxMarks     = 32 << 10 // and the most that one can
	markBudget   = 16 << 20 // steps that a document's further marks may take
	cellsPerByte = 2        // short table rows are padded to the header's length
)

var (
	proseParser = sync.OnceValue(func() parser.Parser { return newParser() })
	// Looking for bare URLs costs a call for every word.
	urlParser = sync.OnceValue(func() parser.Parser { return newParser(extension.NewLinkifyParser()) })
	marksKey  = parser.NewContextKey()
)

func parse(source []byte) ast.Node {
	if hasBareURL(util.BytesToReadOnlyString(source)) {
		return urlParser().Parse(source)
	}
	return proseParser().Parse(source)
}

func hasBareURL(s string) bool {
	return strings.Contains(s, "://") || strings.Contains(s, "www.")
}

// newParser returns a parser of GFM without raw HTML, which thereby stays text.
func newParser(extra ...parser.Extension) parser.Parser {
	return parser.New(
		parser.WithDefaultParsers(false),
		parser.WithBlockParsers(
			util.Prioritized(parser.NewSetextHeadingParser(), 100),
			util.Prioritized(parser.NewThematicBreakParser(), 200),
			util.Prioritized[parser.BlockParser](depthGuard{parser.NewListParser()}, 300),
			util.Prioritized(parser.NewListItemParser(), 400),
			util.Prioritized(parser.NewCodeBlockParser(), 500),
			util.Prioritized(parser.NewATXHeadingParser(), 600),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
			util.Prioritized[parser.BlockParser](depthGuard{parser.NewBlockquoteParser()}, 800),
			util.Prioritized(parser.NewParagraphParser(), 1000),
		),
		parser.WithInlineParsers(
			util.Prioritized[parser.InlineParser](markGuard{}, -1),
			util.Prioritized(parser.NewCodeSpanParser(), 100),
			util.Prioritized(parser.NewLinkParser(), 200),
			util.Prioritized(parser.NewAutoLinkParser(), 300),
			util.Prioritized[parser.InlineParser](literals{}, 400),
			util.Prioritized(parser.NewEmphasisParser(parser.WithParseDelimiterFunc(parseMarks)), 500),
			util.Prioritized[parser.InlineParser](cjkLinks{}, 998),
		),
		parser.WithParagraphTransformers(
			util.Prioritized[parser.ParagraphTransformer](paragraphGuard{}, 0),
			util.Prioritized(parser.LinkReferenceParagraphTransformer, 100),
		),
		parser.WithExtensions(append(extra,
			extension.NewTableParser(), extension.NewStrikethroughParser(), extension.NewTaskListItemParser())...),
	)
}

// depthGuard stops a container from opening below maxDepth.
type depthGuard struct{ parser.BlockParser }

func (g depthGuard) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for n := parent; n != nil; n = n.Parent() {
		depth++
	}
	// Inside a list the parser opens nothing, but must be called to keep its state.
	if depth > maxDepth && parent.Kind() != ast.KindList {
		return nil, parser.NoChildren
	}
	return g.BlockParser.Open(parent, reader, pc)
}

// markGuard charges each inline mark for the search that it may start, and turns
// the rest of the line into text when that cannot be paid. It thereby also
// bounds how deep inline nodes nest.
type markGuard struct{}

type markAccount struct {
	block        ast.Node
	marks, spent int
}

func (markGuard) Trigger() []byte { return []byte("*_~`[]") }

func (markGuard) Parse(parent ast.Node, reader text.Reader, pc parser.Context) ast.Node {
	account := pc.ComputeIfAbsent(marksKey, func() any { return new(markAccount) }).(*markAccount)
	if account.block != parent {
		account.block, account.marks = parent, 0
	}
	line, at := reader.PeekLine()
	marks := 1
	for marks < len(line) && line[marks] == line[0] {
		marks++
	}
	if account.marks += marks; account.marks <= freeMarks {
		return nil
	}
	// Emphasis looks back over the marks before it. A bracket may scan the whole
	// block, as may backticks of a length that nothing closes; of one or two that
	// happens once, unless an escape splits their run.
	cost := account.marks / 16
	if c := line[0]; c == '[' || c == ']' || c == '`' && (marks > 2 || reader.Source()[max(at.Start-1, 0)] == '`') {
		lines := parent.(ast.BlockNode).Source()
		cost = lines[len(lines)-1].Stop - lines[0].Start
	}
	if account.marks <= maxMarks && account.spent+cost <= markBudget {
		account.spent += cost
		return nil
	}
	rest := len(bytes.TrimRight(line, " \t\n"))
	reader.Advance(rest)
	return ast.NewText(text.NewSingleLineValueFromSegment(at.WithStop(at.Start+rest), reader.Decoder()))
}

// paragraphGuard makes a code block of a paragraph that is too costly to search
// for a table or for link definitions.
type paragraphGuard struct{}

func (paragraphGuard) Transform(node *ast.Paragraph, reader text.Reader, _ parser.Context) {
	lines := node.Source()
	if len(lines) <= freeMarks {
		return
	}
	size, columns, definitions := 0, 0, 0
	for _, segment := range lines {
		line := segment.Bytes(reader.Source())
		size += len(line)
		if len(bytes.Trim(line, "|-: \t\n")) == 0 {
			columns = max(columns, bytes.Count(line, []byte("|")))
		}
		definitions += bytes.Count(line, []byte("]:"))
	}
	defines := definitions > freeMarks && bytes.HasPrefix(bytes.TrimSpace(lines[0].Bytes(reader.Source())), []byte("["))
	if defines || columns*len(lines) > cellsPerByte*size {
		node.Parent().ReplaceChild(node, ast.NewCodeBlock(ast.CodeBlockKindIndented, text.NewLinesFromSegments(lines)))
	}
}

// linkOf reports where n leads. A bare address such as git@example.com is not
// taken for a link.
func linkOf(n ast.Node, source []byte) (Link, bool) {
	switch n := n.(type) {
	case *ast.Link:
		return Link{Dest: n.Destination.Value(source)}, true
	case *ast.Image:
		return Link{Dest: n.Destination.Value(source), Image: true}, true
	case *ast.AutoLink:
		dest := n.Destination.Value(source)
		return Link{Dest: dest}, !strings.HasPrefix(dest, "mailto:") || strings.HasPrefix(n.Text.Str(source), "<")
	}
	return Link{}, false
}

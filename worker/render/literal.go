package render

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
)

// Agents write paths, globs and sums without backticks too. CommonMark takes their marks
// for syntax and removes them, so that 2*3*4 reads 234. In doubt a mark is shown here.

var (
	// markedName is a glob such as **/*.go or **/vendor/**, or a name such as __init__.
	markedName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\*\*/(\*|[\w.-]{1,64}/\*\*)|__\w{1,64}__)`) })
	// backslashed is the rest of a word from a backslash that escapes nothing, as in C:\Users.
	// Whoever wrote that one does not escape, so the further ones are text too.
	backslashed = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(\\\\[\w.-]+)?\\[[:alnum:]](\\[^\s)\]}|]|[\pL\pN_.+$-])*`)
	})
)

// parseMarks is parseEmphasis, but for the marks that look like a part of code.
func parseMarks(block text.Reader, minimum int, processor parser.DelimiterProcessor, pc parser.Context) ast.Node {
	before := block.PrecedingCharacter()
	line, _ := block.PeekLine()
	node := parseEmphasis(block, minimum, processor, pc)
	marks, ok := node.(*parser.Delimiter)
	if !ok {
		return node
	}
	after := firstByte(line[marks.OriginalLength:])
	operand := before < utf8.RuneSelf && isAlnum(byte(before)) || before == ')' || before == ']'
	if marks.OriginalLength == 1 {
		amidPunctuation := strings.ContainsRune(`(["'=`, before) && strings.IndexByte(`)]"',;`, after) >= 0 // COUNT(*)
		inPattern := before == '/' || before == '.' || after == '/' || after == '.'
		marks.CanOpen = marks.CanOpen && !operand && !amidPunctuation && !inPattern
		marks.CanClose = marks.CanClose && !isAlnum(after)
	} else if operand && isDigit(after) || before == '/' && after == '/' || (after == '/' || line[0] == '_') && markedName().Match(line) {
		marks.CanOpen = false
	}
	return marks
}

// literals keeps a single tilde, as in 3~5 or HEAD~1, and the backslashes of a Windows path
// or a regular expression.
type literals struct{}

func (literals) Trigger() []byte { return []byte(`~\`) }

func (literals) Parse(_ ast.Node, block text.Reader, _ parser.Context) ast.Node {
	line, segment := block.PeekLine()
	if line[0] == '~' && !bytes.HasPrefix(line, []byte("~~")) {
		block.Advance(1)
		return ast.NewText(text.NewSingleLineValueFromSegment(segment.WithStop(segment.Start+1), block.Decoder()))
	}
	word := backslashed().Find(line)
	if word == nil {
		return nil
	}
	block.Advance(len(word))
	// A copy, or the parser would join the following text to it, and leave that undecoded.
	return ast.NewText(text.NewSingleLineValueFromString(string(word), text.IdentityDecoder))
}

package render

import (
	"sort"

	"github.com/yuin/goldmark/v2/ast"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
)

// document is parsed Markdown with the tree taken out. Everything in it is a
// range over text, so any two offsets delimit something that can be written.
type document struct {
	// text is what a reader sees. One byte follows each line: a tab between the
	// cells of a row, otherwise a newline.
	text   string
	blocks []block
	lines  []line
	runs   []run
}

// span is the range of a document's text from start up to end.
type span struct{ start, end int }

func (s span) bounds() span { return s }

func (s span) clip(to span) span {
	start := max(s.start, to.start)
	return span{start, max(start, min(s.end, to.end))}
}

func (d *document) slice(s span) string { return d.text[s.start:s.end] }

// within returns the items, which are in order, that overlap s or lie empty in it.
func within[T interface{ bounds() span }](items []T, s span) []T {
	items = items[sort.Search(len(items), func(i int) bool {
		b := items[i].bounds()
		return b.end > s.start || b.start >= s.start
	}):]
	return items[:sort.Search(len(items), func(i int) bool { return items[i].bounds().start >= s.end })]
}

type blockKind uint8

const (
	paragraph blockKind = iota
	heading
	codeBlock
	rule
	table
)

// block is a leaf of the tree.
type block struct {
	span
	kind     blockKind
	tight    bool         // no empty line need come before it
	level    int          // of a heading
	language string       // of code
	grid     *grid        // of a table
	path     []*container // what it is inside, outermost first
}

// container is a list item or, if list is nil, a quote.
type container struct {
	list   *ast.List
	number int
	start  int
	folded bool
}

// grid is the shape of a table.
type grid struct {
	columns []gfm.Alignment
	header  span
	// oversized is true if the header is too long to repeat in every piece.
	oversized bool
}

// line is a line of prose, a whole code block, or a table cell.
type line struct {
	span
	runs   span // indexes of document.runs
	column int
}

type style uint8

const (
	bold style = 1 << iota
	italic
	struck
	code
)

// run is a stretch of a line that looks the same throughout.
type run struct {
	span
	style style
	url   string // safe to link to, or empty
}

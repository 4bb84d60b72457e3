package render

import (
	"bytes"
	"strings"

	"github.com/rivo/uniseg"
	"github.com/yuin/goldmark/v2/ast"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
)

// maxColumn is the widest that a column is padded to; a longer cell sticks out.
const maxColumn = 60

func (w *walker) table(n *gfm.Table) {
	g, header := new(grid), n.FirstChild()
	for cell := range header.Children() {
		g.columns = append(g.columns, cell.(*gfm.TableCell).Alignment)
	}
	w.leaf(block{kind: table, grid: g}, func() {
		start, firstRun := len(w.text), len(w.doc.runs)
		w.row(header)
		g.header = span{start, len(w.text) + 1}
		size := len(w.text) - start + len(" | --- |")*len(g.columns)
		for _, r := range w.doc.runs[firstRun:] {
			size += len(r.url)
		}
		g.oversized = size > w.limit/4
		if body := header.NextSibling(); body != nil {
			for row := range body.Children() {
				w.endLine('\n')
				w.row(row)
			}
		}
	})
}

// displacedIntro returns the text directly above the table n, if a rule directly
// below it has made the parser take that text for a heading after the table.
func displacedIntro(n ast.Node) ast.Node {
	next, ok := n.NextSibling().(*ast.Heading)
	if ok && n.Kind() == gfm.KindTable && len(next.Source()) > 0 && next.Source()[0].Start < n.FirstChild().Pos() {
		return next
	}
	return nil
}

func (w *walker) row(row ast.Node) {
	column := 0
	for cell := range row.Children() {
		if column > 0 {
			w.endLine('\t')
		}
		w.line.column = column
		w.inlines(cell, run{})
		column++
	}
	// The parser drops cells beyond the header's, such as those that an unescaped
	// pipe makes.
	if last := row.LastChild().(ast.BlockNode).Source(); len(last) > 0 {
		rest, _, _ := bytes.Cut(w.source[last[0].Stop:], []byte("\n"))
		if rest = bytes.Trim(rest, "| \t"); len(rest) > 0 {
			w.write(" | "+string(rest), run{})
		}
	}
}

// table writes the part of a table that is in the piece.
func (w *writer) table(b *block) {
	cells := within(w.doc.lines, span{max(b.start, w.part.start), min(b.end, w.part.end) + 1})
	if last := cells[len(cells)-1]; last.start == w.part.end && last.end > last.start {
		cells = cells[:len(cells)-1]
	}
	if !w.isGrid(b) {
		w.code(w.aligned(b.grid, cells), "")
		return
	}
	w.tables++
	w.put(w.tableTags.open)
	header, body := within(w.doc.lines, b.grid.header), cells
	for len(body) > 0 && body[0].start < b.grid.header.end {
		body = body[1:]
	}
	part := w.part
	if len(body) > 0 {
		w.part = b.grid.header // each piece repeats it
	}
	w.row(b.grid, header, "th")
	w.part = part
	if !w.html {
		w.newline()
		for _, c := range b.grid.columns {
			w.put("| ", alignments[c].rule, " ")
		}
		w.put("|")
	}
	for len(body) > 0 {
		n := min(len(body), len(b.grid.columns)-body[0].column)
		w.newline()
		w.row(b.grid, body[:n], "td")
		body = body[n:]
	}
	w.put(w.tableTags.close)
}

// isGrid reports whether b can be a real table, and not preformatted text.
func (w *writer) isGrid(b *block) bool {
	return w.tables < w.maxTables && !b.grid.oversized
}

var alignments = [...]struct{ rule, attribute string }{
	gfm.AlignNone:   {"---", ""},
	gfm.AlignLeft:   {":--", ` align="left"`},
	gfm.AlignRight:  {"--:", ` align="right"`},
	gfm.AlignCenter: {":-:", ` align="center"`},
}

// row writes every column; those whose cells are in another piece stay empty.
func (w *writer) row(g *grid, cells []line, tag string) {
	rowTags, cellTags := pair{"", "|"}, pair{"| ", " "}
	if w.html {
		rowTags = pair{"<tr>", "</tr>"}
	}
	w.put(rowTags.open)
	for i, c := range g.columns {
		if w.html {
			cellTags = pair{"<" + tag + alignments[c].attribute + ">", "</" + tag + ">"}
		}
		w.put(cellTags.open)
		if at := i - cells[0].column; at >= 0 && at < len(cells) {
			w.line(cells[at], place{inCell: true})
		}
		w.put(cellTags.close)
	}
	w.put(rowTags.close)
}

// aligned lays cells out for a fixed-width font.
func (w *writer) aligned(g *grid, cells []line) string {
	plain := writer{doc: w.doc, dialect: &dialect{}, part: w.part}
	ends, widths, columns := make([]int, len(cells)+1), make([]int, len(cells)), map[int]int{}
	for i, cell := range cells {
		plain.line(cell, place{})
		ends[i+1] = len(plain.out)
		widths[i] = width(plain.out[ends[i]:])
		columns[cell.column] = max(columns[cell.column], min(widths[i], maxColumn), 1)
	}
	var out []byte
	for i, cell := range cells {
		pad := max(columns[cell.column]-widths[i], 0)
		before := 0
		switch g.columns[cell.column] {
		case gfm.AlignRight:
			before = pad
		case gfm.AlignCenter:
			before = pad / 2
		}
		out = append(out, strings.Repeat(" ", before)...)
		out = append(out, plain.out[ends[i]:ends[i+1]]...)
		switch {
		case i == len(cells)-1:
		case cell.column < len(g.columns)-1:
			out = append(append(out, strings.Repeat(" ", pad-before)...), " | "...)
		case cell.end+1 == g.header.end:
			out = append(out, '\n')
			for c := cells[0].column; c <= cell.column; c++ {
				out = append(append(out, strings.Repeat("-", columns[c])...), "-+-"...)
			}
			out = append(out[:len(out)-len("-+-")], '\n')
		default:
			out = append(out, '\n')
		}
	}
	return string(out)
}

// width returns how many columns of a fixed-width font text takes.
func width(text []byte) int {
	for _, c := range text {
		if c >= 0x80 {
			return uniseg.StringWidth(string(text))
		}
	}
	return len(text)
}

package render

import (
	"bytes"
	"slices"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
)

const (
	maxURL      = 4096 // bytes; longer ones are shown as text
	maxLanguage = 32
)

// walker builds a document from a syntax tree.
type walker struct {
	source  []byte
	limit   int
	dialect *dialect

	doc   document
	text  []byte
	line  line // the one being written
	path  []*container
	tight bool // for the next block
	// referenced counts bytes copied from link definitions, which a short
	// document could otherwise multiply without end.
	referenced int
}

// flatten parses each source alone, so that nothing which one leaves open takes in the next.
func flatten(sources []string, limit int, d *dialect) *document {
	w := walker{limit: limit, dialect: d, text: make([]byte, 0, len(sources[0])+1)}
	lines := strings.Count(sources[0], "\n") + 1
	w.doc.lines, w.doc.runs = make([]line, 0, lines), make([]run, 0, lines)
	for _, source := range sources {
		start := len(w.text)
		w.source, w.tight = []byte(source), false
		w.blocks(parse(w.source), false)
		if len(bytes.TrimSpace(w.text[start:])) == 0 {
			// It was all syntax, such as an empty fence. Silence would look like a fault.
			w.literal(strings.TrimSpace(source))
		}
	}
	w.doc.text = string(w.text[:len(w.text)-1])
	return &w.doc
}

func (w *walker) blocks(parent ast.Node, tight bool) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		if n != parent.FirstChild() {
			w.tight = tight
		}
		if intro := displacedIntro(n); intro != nil {
			w.leaf(block{}, func() { w.inlines(intro, run{}) })
			w.block(n)
			w.block(ast.NewThematicBreak())
			n = intro
			continue
		}
		w.block(n)
	}
}

func (w *walker) block(n ast.Node) {
	switch n := n.(type) {
	case *ast.Blockquote:
		w.inside(container{}, n, ">")
	case *ast.List:
		w.blocks(n, n.IsTight)
	case *ast.ListItem:
		list := n.Parent().(*ast.List)
		item := container{list: list}
		if list.IsOrdered() {
			item.number = w.number(n, list)
		}
		w.inside(item, n, item.marker(string(list.Marker), string(list.Marker)))
	case *ast.Heading:
		if !n.HasChildren() {
			w.literal(strings.Repeat("#", n.Level))
			return
		}
		w.leaf(block{kind: heading, level: n.Level}, func() { w.inlines(n, run{style: w.dialect.headingStyle(n.Level)}) })
	case *ast.CodeBlock:
		language, _ := n.Language(w.source)
		if len(language) > maxLanguage || strings.Trim(language, alphanumerics+"+#-_.") != "" {
			language = ""
		}
		// The rest may be a file's name, or code that was meant for the next line.
		w.literal(strings.TrimSpace(strings.TrimPrefix(n.Info.Value(w.source), language)))
		w.leaf(block{kind: codeBlock, language: language}, func() {
			w.append(strings.TrimSuffix(n.Value.Str(w.source), "\n"), run{})
		})
	case *ast.ThematicBreak:
		w.leaf(block{kind: rule}, func() { w.append("—", run{}) })
	case *ast.LinkReferenceDefinition:
		w.leaf(block{}, func() {
			w.write("["+n.Label.Value(w.source)+"]: ", run{})
			w.link(n.Destination.Value(w.source), n.Title.Value(w.source), nil, run{})
		})
	case *gfm.Table:
		w.table(n)
	default:
		w.leaf(block{}, func() {
			w.checkbox(n)
			w.inlines(n, run{})
		})
	}
}

// inside walks the children of n within c. With none, n was only its marker, as
// in the answer "42.", and that is shown.
func (w *walker) inside(c container, n ast.Node, marker string) {
	if !n.HasChildren() {
		w.literal(marker)
		return
	}
	c.start = len(w.text)
	outer := w.path
	w.path = append(slices.Clip(outer), &c)
	w.blocks(n, c.list != nil && c.list.IsTight)
	w.path = outer
}

// number returns the item's number as written, unless it repeats the first one,
// which asks for counting.
func (w *walker) number(item ast.Node, list *ast.List) int {
	number := 0
	for _, c := range bytes.TrimLeft(w.source[min(max(item.Pos(), 0), len(w.source)):], " \t") {
		if !isDigit(c) {
			break
		}
		number = number*10 + int(c-'0')
	}
	if number == list.Start && len(w.doc.blocks) > 0 {
		if before := w.doc.blocks[len(w.doc.blocks)-1].path; len(before) > len(w.path) && before[len(w.path)].list == list {
			return min(before[len(w.path)].number+1, 999_999_999)
		}
	}
	return number
}

func (w *walker) checkbox(n ast.Node) {
	status, ok := extension.TaskStatusOf(n.Parent())
	switch {
	case !ok || n.PreviousSibling() != nil:
	case status == extension.TaskStatusCompleted:
		w.append("☑ ", run{})
	default:
		w.append("☐ ", run{})
	}
}

// leaf adds b, with the text that fill writes.
func (w *walker) leaf(b block, fill func()) {
	b.start, b.path, b.tight = len(w.text), w.path, w.tight
	fill()
	if b.end = len(w.text); b.end > b.start {
		w.endLine('\n')
		w.doc.blocks = append(w.doc.blocks, b)
	}
}

func (w *walker) literal(s string) {
	w.leaf(block{}, func() { w.write(s, run{}) })
}

func (w *walker) endLine(separator byte) {
	w.line.end, w.line.runs.end = len(w.text), len(w.doc.runs)
	w.doc.lines = append(w.doc.lines, w.line)
	w.text = append(w.text, separator)
	w.line = line{span: span{start: len(w.text)}, runs: span{start: len(w.doc.runs)}}
}

// inlines writes the children of parent with the style and URL of look.
func (w *walker) inlines(parent ast.Node, look run) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		switch n := n.(type) {
		case *ast.Text:
			w.write(n.Value.Value(w.source), look)
			if !n.SoftLineBreak() && !n.HardLineBreak() {
				continue
			}
			if look.url == "" {
				w.endLine('\n')
			} else {
				w.write(" ", look) // each further line would repeat the URL
			}
		case *ast.CodeSpan:
			w.write(n.Value.Value(w.source), look.with(code))
		case *ast.Strong:
			w.inlines(n, look.with(bold))
		case *ast.Emphasis:
			w.inlines(n, look.with(italic))
		case *gfm.Strikethrough:
			w.inlines(n, look.with(struck))
		case *ast.Link:
			if !w.falseLink(n, look) {
				w.labelled(n, n.Reference != nil, n.Destination.Value(w.source), n.Title.Value(w.source), look)
			}
		case *ast.Image:
			w.labelled(n, n.Reference != nil, n.Destination.Value(w.source), n.Title.Value(w.source), look)
		case *ast.AutoLink:
			w.autolink(n, look)
		}
	}
}

func (r run) with(s style) run {
	r.style |= s
	return r
}

// falseLink writes n with its brackets, and reports true, if it only has the shape of a
// link: a call such as handlers[name](request), or a footnote's mark.
func (w *walker) falseLink(n *ast.Link, look run) bool {
	dest, end := n.Destination.Value(w.source), "]"
	switch {
	case n.Reference != nil && bytes.HasPrefix(w.source[n.Pos():], []byte("[^")):
	case n.Reference == nil && isAlnum(lastByte(w.text)) && safeURL(dest) == "" && n.Title.Value(w.source) == "":
		end = "](" + dest + ")"
	default:
		return false
	}
	w.write("[", look)
	w.inlines(n, look)
	w.write(end, look)
	return true
}

func (w *walker) labelled(n ast.Node, reference bool, dest, title string, look run) {
	if reference {
		// The definition is shown too, so nothing is lost here.
		title = ""
		if w.referenced += len(dest); w.referenced > 4*len(w.source) {
			dest = ""
		}
	}
	w.link(dest, title, n, look)
}

// link writes the children of label as a link or, where dest cannot be one,
// followed by dest as text.
func (w *walker) link(dest, title string, label ast.Node, look run) {
	start, linked := len(w.text), look
	url := w.linkable(dest, look)
	if url != "" {
		linked.url = url
	}
	if label != nil {
		w.inlines(label, linked)
	}
	switch shown := bytes.TrimSpace(w.text[start:]); {
	case len(shown) == 0:
		w.write(dest, linked)
	case url == "" && dest != "" && string(shown) != dest:
		w.write(" ("+dest+")", look)
	}
	if title != "" {
		w.write(` "`+title+`"`, look)
	}
}

func (w *walker) autolink(n *ast.AutoLink, look run) {
	link, ok := linkOf(n, w.source)
	if url := w.linkable(link.Dest, look); ok && url != "" {
		look.url = url
		w.write(n.Label.Value(w.source), look)
		return
	}
	w.write(n.Text.Value(w.source), look) // with its brackets: <std::vector> is no link
}

// linkable returns dest as a URL, or "" if it must not or cannot be linked here.
func (w *walker) linkable(dest string, look run) string {
	if look.url != "" || len(dest) > maxURL {
		return ""
	}
	if url := safeURL(dest); len(url) <= w.limit/2 {
		return url
	}
	return ""
}

// write adds inline text, in which a character reference may have put anything.
func (w *walker) write(s string, look run) {
	s = oneLine(s)
	for w.dialect.mentionsAsCode && look.url == "" {
		at := strings.IndexByte(s, '@')
		if at < 0 {
			break
		}
		w.append(s[:at], look)
		rest := strings.TrimLeft(s[at+1:], alphanumerics+"_")
		if isAlnum(lastByte(w.text)) || strings.HasPrefix(s[at+1:], " ") {
			w.append(s[at:len(s)-len(rest)], look)
		} else {
			w.append(s[at:len(s)-len(rest)], look.with(code))
		}
		s = rest
	}
	w.append(s, look)
}

func (w *walker) append(s string, look run) {
	if s == "" {
		return
	}
	look.style = w.dialect.allowed(look)
	look.span = span{len(w.text), len(w.text) + len(s)}
	w.text = append(w.text, s...)
	if n := len(w.doc.runs); n > w.line.runs.start {
		if last := &w.doc.runs[n-1]; last.style == look.style && last.url == look.url {
			last.end = look.end
			return
		}
	}
	w.doc.runs = append(w.doc.runs, look)
}

package render

import (
	"bytes"
	"strconv"
	"strings"
)

// writer expresses a part of a document in a dialect.
type writer struct {
	*dialect
	doc   *document
	label string

	part             span
	out              []byte
	open, spare      []*container // spare is open's other buffer
	indent           string       // starts each line inside open
	entities, tables int
}

// write leaves part in w.out, with everything that it opens closed. A bare part
// has no label and no structure: the last resort under a tiny limit.
func (w *writer) write(part span, bare bool) {
	w.part, w.out, w.open, w.indent, w.entities, w.tables = part, w.out[:0], w.open[:0], "", 0, 0
	if bare {
		w.text(oneLine(w.doc.slice(part)), place{lineStart: true})
	} else {
		blocks := within(w.doc.blocks, part)
		for i := range blocks {
			w.block(&blocks[i], i == 0)
		}
		w.leave(0, nil)
	}
	w.out = defuse(w.out, 0, w.anywhere)
}

func (w *writer) put(parts ...string) {
	for _, s := range parts {
		w.out = append(w.out, s...)
	}
}

func (w *writer) newline() { w.put("\n", w.indent) }

func (w *writer) block(b *block, first bool) {
	path := w.visible(b.path)
	shared := 0
	for shared < min(len(path), len(w.open)) && path[shared] == w.open[shared] {
		shared++
	}
	entering := path[shared:]
	sibling := w.leave(shared, entering)
	switch {
	case first:
		w.writeLabel(b.kind == paragraph && len(path) == 0)
	case w.html:
	case b.tight && (sibling || !w.commonMark || interrupts(entering)):
		w.newline()
	default:
		// Only the quotes go on through an empty line, and Discord needs their space.
		w.put("\n", w.indent[:strings.LastIndex(w.indent, ">")+1])
		if !w.commonMark && lastByte(w.out) == '>' {
			w.put(" ")
		}
		w.newline()
	}
	for i, c := range entering {
		w.enter(c, sibling && i == 0)
	}
	w.spare = path

	switch b.kind {
	case codeBlock:
		w.code(w.doc.slice(b.clip(w.part)), b.language)
	case table:
		w.table(b)
	case rule:
		w.put(w.rule)
	default:
		w.prose(b)
	}
}

func (w *writer) writeLabel(sameLine bool) {
	switch {
	case w.label == "":
	case w.html:
		w.put("<p>")
		w.text(w.label, place{})
		w.put("</p>")
	default:
		w.text(w.label, place{lineStart: true})
		switch {
		case sameLine:
			w.put(" ")
		case w.commonMark:
			w.put("\n\n")
		default:
			w.put("\n")
		}
	}
}

// visible returns the containers that this piece shows. An item that began in
// an earlier piece is left out: indentation under no marker means something else.
func (w *writer) visible(path []*container) []*container {
	shown, quoted := w.spare[:0], false
	for _, c := range path {
		if c.list != nil && c.start >= w.part.start || c.list == nil && (!quoted || !w.flatQuotes) {
			shown = append(shown, c)
		}
		quoted = quoted || c.list == nil
	}
	return shown
}

// interrupts reports whether CommonMark lets these containers open directly
// under a line of text.
func interrupts(entering []*container) bool {
	return len(entering) > 0 && entering[0].list != nil && (!entering[0].list.IsOrdered() || entering[0].number == 1)
}

// leave closes all but the outer keep containers, and reports whether the first
// of those to be entered next continues the list of the last one closed.
func (w *writer) leave(keep int, entering []*container) (sibling bool) {
	for i := len(w.open) - 1; i >= keep; i-- {
		c := w.open[i]
		sibling = i == keep && c.list != nil && len(entering) > 0 && entering[0].list == c.list
		switch {
		case c.list == nil:
			w.put(w.tagsOf(c).close)
		case w.html && sibling:
			w.put("</li>")
		case w.html && c.list.IsOrdered():
			w.put("</li></ol>")
		case w.html:
			w.put("</li></ul>")
		}
		w.indent = w.indent[:len(w.indent)-len(w.indentOf(c))]
	}
	w.open = w.open[:keep]
	return sibling
}

func (w *writer) enter(c *container, sibling bool) {
	switch {
	case c.list == nil:
		w.entities++
		w.put(w.tagsOf(c).open, w.indentOf(c))
	case !w.html:
		w.put(c.marker(w.bullet, "."), " ")
	case c.list.IsOrdered():
		if !sibling {
			w.put("<ol>")
		}
		w.put(`<li value="`, strconv.Itoa(c.number), `">`)
	case sibling:
		w.put("<li>")
	default:
		w.put("<ul><li>")
	}
	w.open = append(w.open, c)
	w.indent += w.indentOf(c)
}

func (w *writer) indentOf(c *container) string {
	const widest = "           " // nine digits, a dot and a space
	switch {
	case w.html, c.list == nil && w.tagsOf(c).open != "":
		return ""
	case c.list == nil:
		return "> "
	}
	return widest[:min(len(c.marker("-", "."))+1, len(widest))]
}

func (c *container) marker(bullet, afterNumber string) string {
	if c.list.IsOrdered() {
		return strconv.Itoa(c.number) + afterNumber
	}
	return bullet
}

// prose writes a paragraph or a heading.
func (w *writer) prose(b *block) {
	var tags pair
	titled := b.kind == heading && b.level <= w.maxHeading
	switch {
	case w.html && titled:
		name := "h" + strconv.Itoa(b.level) + ">"
		tags = pair{"<" + name, "</" + name}
	case w.html && !w.startsTightItem(b):
		tags = pair{"<p>", "</p>"}
	case titled:
		tags.open = "######"[:b.level] + " "
	}
	w.put(tags.open)
	for i, l := range within(w.doc.lines, b.clip(w.part)) {
		switch {
		case i == 0:
		case titled && !w.html:
			w.put(" ")
		default:
			w.put(w.lineBreak)
			w.newline()
		}
		w.line(l, place{lineStart: true, inHeading: titled})
	}
	w.put(tags.close)
}

func (w *writer) startsTightItem(b *block) bool {
	if len(w.open) == 0 {
		return false
	}
	c := w.open[len(w.open)-1]
	return c.list != nil && c.list.IsTight && c.start == b.start
}

// code writes preformatted text. Only CommonMark takes indentation off again,
// so elsewhere it gets none.
func (w *writer) code(text, language string) {
	switch w.dialect.code {
	case codeTags:
		w.entities++
		tags := pair{"<pre>", "</pre>"}
		if language != "" {
			w.entities++
			tags = pair{`<pre><code class="language-` + language + `">`, "</code></pre>"}
		} else if w.html {
			tags = pair{"<pre><code>", "</code></pre>"}
		}
		w.put(tags.open)
		w.verbatim(text)
		w.put(tags.close)
	case codeFences:
		fence := backticks(text, 3)
		w.put(fence, language)
		for line := range strings.SplitSeq(text, "\n") {
			w.newline()
			w.put(line)
		}
		w.newline()
		w.put(fence)
	case codeTicks:
		if w.noLanguage {
			language = ""
		}
		w.unindent()
		w.put("```", language, "\n")
		start := len(w.out)
		w.verbatim(text)
		w.out = defuse(w.out, start, fences)
		w.put("\n```")
	default:
		w.unindent()
		w.verbatim(text)
	}
}

// unindent moves to the start of a line, taking back mere indentation.
func (w *writer) unindent() {
	if w.indent == "" {
		return
	}
	if w.out = bytes.TrimRight(w.out, " >"); len(w.out) > 0 && lastByte(w.out) != '\n' {
		w.put("\n")
	}
}

// verbatim writes the content of code, where only HTML's entities are read.
func (w *writer) verbatim(text string) {
	if w.escaper == entities {
		w.out = w.escape(w.out, text, place{})
	} else {
		w.put(text)
	}
}

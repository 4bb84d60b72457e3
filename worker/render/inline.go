package render

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// line writes what the piece holds of l.
//
// Styles are written side by side, never overlapping: links outermost, then
// emphasis, then code. No dialect can misread that.
func (w *writer) line(l line, at place) {
	s := l.clip(w.part)
	s.end = s.start + len(strings.TrimRight(w.doc.slice(s), " \t"))
	runs := within(w.doc.runs[l.runs.start:l.runs.end], s)
	if w.inProse&slackMarks != 0 && !mayCloseMark(w.doc.slice(s), runs) {
		at.unpaired = slackMarks
	}
	for len(runs) > 0 {
		group, rest := leading(runs, func(r run) bool { return r.url == runs[0].url })
		if url := group[0].url; url != "" {
			w.linked(url, group, s, at)
		} else {
			w.styled(group, s, at)
		}
		runs, at.lineStart = rest, at.lineStart && isBlank(w.doc.slice(extent(group, s)))
	}
}

// leading splits runs before the first that is not alike.
func leading(runs []run, alike func(run) bool) (group, rest []run) {
	n := 1
	for n < len(runs) && alike(runs[n]) {
		n++
	}
	return runs[:n], runs[n:]
}

func extent(runs []run, s span) span {
	return span{runs[0].start, runs[len(runs)-1].end}.clip(s)
}

func (w *writer) linked(url string, runs []run, s span, at place) {
	w.entities++
	label := w.doc.slice(extent(runs, s))
	if w.link == linkSpelled {
		w.styled(runs, s, at)
		if label != url && "mailto:"+label != url && "http://"+label != url {
			w.text(" ("+url+")", place{})
		}
		return
	}
	escaped := url
	if w.escaper == entities {
		escaped = strings.ReplaceAll(url, "&", "&amp;")
	}
	var tags pair
	switch {
	case w.link == linkAnchor && w.html:
		tags = pair{`<a href="` + escaped + `" target="_blank" rel="noopener noreferrer">`, "</a>"}
	case w.link == linkAnchor:
		tags = pair{`<a href="` + escaped + `">`, "</a>"}
	case label == url && (w.link != linkInline || w.inProse&mentions != 0):
		w.put("<", escaped, ">")
		return
	case w.link == linkPiped:
		tags = pair{"<" + escaped + "|", ">"}
	case w.link == linkQuiet && len(w.escape(nil, label, place{inLink: true})) > len(label):
		// Discord shows the backslashes in a label, so this one stands before its link.
		w.styled(runs, s, at)
		w.put(" (<", escaped, ">)")
		return
	case w.link == linkQuiet:
		tags = pair{"[", "](<" + inlineURL(url) + ">)"}
	default:
		tags = pair{"[", "](" + inlineURL(url) + ")"}
	}
	if tags.open == "[" && lastByte(w.out) == '!' {
		w.put(invisible) // or it would be an image
	}
	at.lineStart, at.inLink = false, true
	w.put(tags.open)
	w.styled(runs, s, at)
	w.put(tags.close)
}

func (w *writer) styled(runs []run, s span, at place) {
	for len(runs) > 0 {
		emphasis := runs[0].style &^ code
		group, rest := leading(runs, func(r run) bool { return r.style&^code == emphasis })
		whole := extent(group, s)
		text := w.doc.slice(whole)
		if emphasis == 0 || w.emphasis[0].open == "" || isBlank(text) {
			w.atoms(group, whole, at)
		} else {
			// Marks must touch the words that they enclose.
			core := whole
			if w.link != linkAnchor {
				core.start = whole.end - len(strings.TrimLeftFunc(text, unicode.IsSpace))
				core.end = whole.start + len(strings.TrimRightFunc(text, unicode.IsSpace))
			}
			w.text(w.doc.slice(span{whole.start, core.start}), at)
			w.emphasised(emphasis, group, core, s, at)
			w.text(w.doc.slice(span{core.end, whole.end}), place{})
		}
		runs, at.lineStart = rest, at.lineStart && isBlank(text)
	}
}

// emphasised writes core, a part of line, between marks.
func (w *writer) emphasised(emphasis style, runs []run, core, line span, at place) {
	before, _ := utf8.DecodeLastRune(w.out)
	after, _ := utf8.DecodeRuneInString(w.doc.slice(span{core.end, line.end}))
	// An invisible character outside the marks keeps them from merging with others
	// or with a word.
	var outer, inner pair
	if w.link != linkAnchor && strings.ContainsRune("*_~", before) || w.wordMarks && isWord(before) {
		outer.open = invisible
	}
	if w.wordMarks && isWord(after) {
		outer.close = invisible
	}
	// In CommonMark, marks that touch a word on the outside need a letter on the
	// inside, and an invisible character passes for one.
	touchesBefore := len(w.out) > 0 && !unicode.IsSpace(before) && !strings.ContainsRune("([", before)
	touchesAfter := core.end < line.end && !unicode.IsSpace(after) &&
		(!strings.ContainsRune(".,:;?)", after) || w.styleAt(core.end) != 0)
	if w.commonMark && (touchesBefore || touchesAfter) {
		first, _ := utf8.DecodeRuneInString(w.doc.slice(core))
		last, _ := utf8.DecodeLastRuneInString(w.doc.slice(core))
		if touchesBefore && (!isWord(first) || runs[0].style&code != 0) {
			inner.open = invisible
		}
		if touchesAfter && (!isWord(last) || runs[len(runs)-1].style&code != 0) {
			inner.close = invisible
		}
		if emphasis&struck != 0 {
			emphasis = struck // only one kind of mark can be next to that letter
		}
	}
	if w.commonMark && emphasis&struck != 0 && lastByte(w.doc.slice(core)) == '~' {
		inner.close = invisible // Goldmark sees no marks after a tilde, even an escaped one.
	}
	w.put(outer.open)
	for i, marks := range w.emphasis {
		if emphasis&(1<<i) != 0 {
			w.entities++
			w.put(marks.open)
		}
	}
	w.put(inner.open)
	at.lineStart = false
	w.atoms(runs, core, at)
	w.put(inner.close)
	for i, marks := range slices.Backward(w.emphasis[:]) {
		if emphasis&(1<<i) != 0 {
			w.put(marks.close)
		}
	}
	w.put(outer.close)
}

func (w *writer) styleAt(offset int) style {
	return within(w.doc.runs, span{offset, offset + 1})[0].style
}

// atoms writes runs that differ at most in being code.
func (w *writer) atoms(runs []run, s span, at place) {
	for _, r := range runs {
		text := w.doc.slice(r.clip(s))
		if r.style&code == 0 || isBlank(text) || !w.codeSpan(text, at) {
			w.text(text, at)
		}
		at.lineStart = at.lineStart && isBlank(text)
	}
}

// codeSpan writes text as inline code, if the dialect can.
func (w *writer) codeSpan(text string, at place) bool {
	switch {
	case w.dialect.code == codeTags:
		w.entities++
		w.put("<code>")
		w.verbatim(text)
		w.put("</code>")
		return true
	case w.dialect.code == codeUnmarked,
		w.dialect.code == codeTicks && strings.Contains(text, "`"),
		at.inCell && strings.Contains(text, `\|`),
		at.inLink && strings.Contains(text, "]"):
		return false
	case at.inCell:
		text = strings.ReplaceAll(text, "|", `\|`)
	}
	if lastByte(w.out) == '`' {
		w.put(invisible)
	}
	w.verbatim(codeSpan(text))
	return true
}

func (w *writer) text(s string, at place) {
	start := len(w.out)
	if at.lineStart && w.commonMark {
		// Spaces here would be dropped, or taken for indentation.
		body := strings.TrimLeft(s, " \t")
		w.put(strings.Repeat("\u00a0", len(s)-len(body)))
		s = body
	}
	w.out = w.escape(w.out, s, at)
	if !at.inLink || w.link != linkAnchor { // nothing is looked for in an anchor's text
		w.out = defuse(w.out, start, w.inProse&^at.unpaired)
	}
}

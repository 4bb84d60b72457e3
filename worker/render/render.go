// Package render turns an agent's Markdown into messages that a platform accepts.
//
// The Markdown is parsed once and flattened to a document: its visible text,
// with blocks and styles as ranges over it. A writer can express any range of
// that text in any dialect, closing what it opens, so splitting is only a search
// for the longest range that fits.
//
// Whatever the agent wrote stays visible and stays text: it cannot notify
// people, run commands, or make a client fetch anything.
package render

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark/v2/ast"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// Piece is one message. Both forms are valid alone and within the limit.
type Piece struct {
	// Text is in the format's markup. Plain is the same content unformatted, for
	// when the platform refuses Text; mentions and commands stay defused in it.
	Text, Plain string
}

// Split renders markdown and cuts it into pieces, preferring the ends of blocks,
// then of lines, then of words. Blank input gives no pieces.
//
// The label is plain text that starts every piece. A Limit of 0 means none; one
// too small for a single escaped character is exceeded by that character.
func Split(markdown, label string, f chat.Format) []Piece {
	return Message{Text: markdown, Label: label}.Split(f)
}

// Message is Markdown in up to three parts. A code block that is left open in one ends with it.
type Message struct {
	// Folded is a lesser text. It is folded away where the platform can, and is a quotation elsewhere.
	Folded       string
	Text, Footer string
	// Label is plain text that starts every piece.
	Label string
}

// Split is the function Split for a whole message.
func (m Message) Split(f chat.Format) []Piece {
	if f.Limit <= 0 {
		f.Limit = noLimit
	}
	folded := quotation(clean(m.Folded))
	all := slices.Collect(sections(folded + clean(m.Text)))
	var pieces []Piece
	for i, section := range all {
		sources := []string{section}
		if i == len(all)-1 {
			sources = append(sources, clean(m.Footer))
		}
		if sources = slices.DeleteFunc(sources, isBlank); len(sources) > 0 {
			pieces = append(pieces, splitSection(sources, m.Label, f, folded != "" && i == 0)...)
		}
	}
	return pieces
}

func splitSection(sources []string, label string, f chat.Format, fold bool) []Piece {
	rich, plain := dialectsOf(f.Markup)
	doc := flatten(sources, f.Limit, &rich)
	if fold {
		doc.foldFirst()
	}
	label = fitLabel(label, f)
	s := splitter{
		doc:    doc,
		format: f,
		rich:   writer{doc: doc, dialect: &rich, label: label},
		plain:  writer{doc: doc, dialect: &plain, label: label},
	}
	return s.split()
}

// Escape returns Markdown that shows text literally, line by line.
func Escape(text string) string {
	var out []byte
	afterBlank := true
	for line := range strings.Lines(clean(text)) {
		line, ended := strings.CutSuffix(line, "\n")
		body := strings.TrimLeft(line, " \t")
		for _, c := range []byte(line[:len(line)-len(body)]) {
			out = appendEntity(out, c)
		}
		// Markdown would fold a run of empty lines into one.
		if line == "" && afterBlank {
			out = appendEntity(out, ' ')
		}
		afterBlank = line == ""
		out = backslashes.escape(out, body, place{lineStart: true, inLink: true})
		if ended {
			out = append(out, '\n')
		}
	}
	return string(out)
}

// Code returns a fenced block that shows text exactly. It must stand on lines of
// its own.
func Code(text string) string {
	fence := backticks(text, 3)
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return fence + "\n" + text + fence
}

// Diff is Code for a unified diff.
func Diff(text string) string { return strings.Replace(Code(text), "\n", "diff\n", 1) }

// Span returns inline code that shows text exactly, but for line breaks, which
// inline code cannot hold: they become spaces.
func Span(text string) string {
	if text == "" {
		return ""
	}
	return codeSpan(oneLine(clean(text)))
}

// Link is a link or an image as the agent wrote it; Dest may be a local path.
type Link struct {
	Dest  string
	Image bool
}

// Links returns the links and images outside code, in order.
func Links(markdown string) []Link {
	if !strings.Contains(markdown, "](") && !strings.Contains(markdown, "]:") &&
		!strings.Contains(markdown, "<") && !hasBareURL(markdown) {
		return nil
	}
	var links []Link
	for section := range sections(clean(markdown)) {
		links = appendLinks(links, []byte(section))
	}
	return links
}

func appendLinks(links []Link, source []byte) []Link {
	_ = ast.Walk(parse(source), func(n ast.Node, entering bool) (ast.WalkStatus, error) { // the visitor never fails
		if link, ok := linkOf(n, source); entering && ok {
			links = append(links, link)
		}
		return ast.WalkContinue, nil
	})
	return links
}

// Caption renders a short plain text as one piece, which is zero if that is blank.
func Caption(text string, f chat.Format) Piece {
	if pieces := Split(Escape(text), "", f); len(pieces) > 0 {
		return pieces[0]
	}
	return Piece{}
}

package render

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	noLimit = 1 << 30
	// A piece this full ends the search for a fuller one.
	fullEnough = 0.98
)

// splitter cuts a document by trial: it writes a part, and measures the result.
type splitter struct {
	doc         *document
	format      chat.Format
	rich, plain writer
	// stride is the length of the last part that filled a piece, and so the best
	// guess for the next.
	stride int
}

func (s *splitter) split() []Piece {
	var pieces []Piece
	s.stride = s.format.Limit
	for start := s.skip(0); start < len(s.doc.text); {
		part := s.next(start)
		if !isBlank(s.doc.slice(part)) { // platforms refuse blank messages
			piece := Piece{Text: string(s.rich.out)}
			if piece.Plain = piece.Text; string(s.plain.out) != piece.Text {
				piece.Plain = string(s.plain.out)
			}
			pieces = append(pieces, piece)
		}
		start = s.skip(part.end)
	}
	return pieces
}

// skip passes over the white space that a cut at offset stands for. In code that
// is one newline at most.
func (s *splitter) skip(offset int) int {
	text := s.doc.text
	for ; offset < len(text); offset++ {
		if b := within(s.doc.blocks, span{offset, offset + 1}); len(b) > 0 && b[0].kind == codeBlock {
			if text[offset] == '\n' && offset > b[0].start {
				offset++
			}
			break
		}
		if c := text[offset]; c != '\n' && (offset == 0 || c != ' ' && c != '\t' || text[offset-1] == '\n') {
			break
		}
	}
	return offset
}

// next returns the part that begins at start, and leaves it in the writers.
func (s *splitter) next(start int) span {
	for _, bare := range [...]bool{false, true} {
		end, written := s.longest(start, bare)
		if end == start {
			continue
		}
		part := span{start, s.boundary(span{start, end})}
		if part.end == end && written {
			return part
		}
		// A shorter part can need more escapes.
		if s.load(part, bare) > 1 {
			part.end = end
			s.load(part, bare)
		}
		return part
	}
	_, size := utf8.DecodeRuneInString(s.doc.text[start:])
	part := span{start, start + size}
	s.load(part, true)
	return part
}

// load writes part and returns how much of a piece it takes; more than 1 is too much.
func (s *splitter) load(part span, bare bool) float64 {
	s.rich.write(part, bare)
	s.plain.write(part, bare)
	size := max(measure(s.rich.out, s.format.Unit), measure(s.plain.out, s.format.Unit))
	load := float64(size) / float64(s.format.Limit)
	if s.rich.maxEntities > 0 {
		load = max(load, float64(s.rich.entities)/float64(s.rich.maxEntities))
	}
	return load
}

// longest returns the end of about the longest part from start that fits, or
// start if none does, and whether that part was the last one written.
//
// Size is nearly proportional to length, so each guess scales the one before.
// Where that does not settle at once, it bisects.
func (s *splitter) longest(start int, bare bool) (end int, written bool) {
	text := s.doc.text
	fits, tooLong := start, len(text)+1
	guess := start + s.stride
	for try := 0; ; try++ {
		guess = min(guess, tooLong-1)
		for guess > fits && guess < len(text) && !utf8.RuneStart(text[guess]) {
			guess--
		}
		if guess <= fits {
			_, size := utf8.DecodeRuneInString(text[fits:])
			if guess = fits + size; guess >= tooLong {
				return fits, written
			}
		}
		load := s.load(span{start, guess}, bare)
		if written = load <= 1; written {
			fits, s.stride = guess, guess-start
		} else {
			tooLong = guess
		}
		switch {
		case fits == len(text):
			return fits, written
		case written && load >= fullEnough && len(text)-fits > (fits-start)/16: // unless the rest might fit too
			return fits, written
		case try < 2:
			guess = start + int(float64(guess-start)*(1+fullEnough)/2/max(load, 0.125))
		default:
			guess = min((fits+tooLong+1)/2, start+2*(fits-start)+s.stride)
		}
	}
}

// boundary returns the best place to end a piece in the second half of part.
func (s *splitter) boundary(part span) int {
	text := s.doc.text
	if part.end == len(text) {
		return part.end
	}
	half := part.start + (part.end-part.start+1)/2
	for _, b := range slices.Backward(within(s.doc.blocks, span{half - 1, part.end})) {
		// A heading belongs with what follows it.
		if b.end <= part.end && b.kind != heading {
			return b.end
		}
	}
	if i := strings.LastIndexByte(text[half:part.end+1], '\n'); i >= 0 {
		return half + i
	}
	if i := strings.LastIndexAny(text[half-1:part.end], " \t"); i >= 0 {
		return half + i
	}
	if n := wholeGraphemes(text[part.start:], part.end-part.start); n > 0 {
		return part.start + n
	}
	return part.end
}

// wholeGraphemes returns the length of the graphemes that lie wholly in text[:n].
func wholeGraphemes(text string, n int) int {
	if text[n-1] < utf8.RuneSelf && text[n] < utf8.RuneSelf {
		return n
	}
	_, next := utf8.DecodeRuneInString(text[n:])
	length, state := 0, -1
	for rest := text[:n+next]; ; {
		var grapheme string
		grapheme, rest, _, state = uniseg.FirstGraphemeClusterInString(rest, state)
		if length+len(grapheme) > n {
			return length
		}
		length += len(grapheme)
	}
}

// fitLabel returns label on one line, shortened if it would crowd out the text.
func fitLabel(label string, f chat.Format) string {
	label = strings.TrimSpace(oneLine(clean(label)))
	room := f.Limit / 2
	for i, r := range label {
		if room -= measure([]byte(label[i:i+utf8.RuneLen(r)]), f.Unit); room < 0 {
			return label[:i] + "…"
		}
	}
	return label
}

package render

import (
	"strings"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// SplitFolded is Split for markdown that follows a lesser text. That one is folded away
// where the platform can, and is a quotation elsewhere.
func SplitFolded(folded, markdown, label string, f chat.Format) []Piece {
	if folded = clean(folded); isBlank(folded) {
		return Split(markdown, label, f)
	}
	var source strings.Builder
	for line := range strings.Lines(strings.Trim(folded, "\n")) {
		source.WriteString("> " + line)
	}
	// The quotation's end also closes a code block that was left open in it.
	return splitAll(source.String()+"\n\n"+markdown, label, f, true)
}

// foldFirst folds the quotation with which the document begins.
func (d *document) foldFirst() {
	if len(d.blocks) > 0 && len(d.blocks[0].path) > 0 {
		d.blocks[0].path[0].folded = true
	}
}

// tagsOf returns what encloses a quotation.
func (d *dialect) tagsOf(quote *container) pair {
	if quote.folded && d.foldTags.open != "" {
		return d.foldTags
	}
	return d.quoteTags
}

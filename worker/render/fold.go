package render

import "strings"

// quotation returns markdown as a quotation with an empty line after it, or "" if it is blank.
func quotation(markdown string) string {
	if isBlank(markdown) {
		return ""
	}
	return "> " + strings.ReplaceAll(strings.Trim(markdown, "\n"), "\n", "\n> ") + "\n\n"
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

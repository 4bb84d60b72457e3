package render

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"
)

// CommonMark finds the ends of emphasis and of links by the spaces around them.
// Chinese and Japanese have none, and Korean has none before a particle.

func isCJK(r rune) bool { return isCJKLetter(r) || isCJKPunctuation(r) }

func isCJKLetter(r rune) bool {
	return r >= 0x1100 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul))
}

func isCJKPunctuation(r rune) bool {
	return r >= 0x3000 && r <= 0x303f || r >= 0xff00 && r <= 0xff65 || r == '・'
}

// parseEmphasis lets asterisks open and close beside punctuation if they touch CJK text.
func parseEmphasis(block text.Reader, minimum int, processor parser.DelimiterProcessor, pc parser.Context) ast.Node {
	line, segment := block.PeekLine()
	count := len(line) - len(bytes.TrimLeft(line, "*"))
	before, after := block.PrecedingCharacter(), ' '
	if count < len(line) {
		after = util.ToRune(line, count)
	}
	if count == 0 || !isCJK(before) && !isCJK(after) {
		return parser.ParseDelimiter(block, minimum, processor, pc)
	}
	node := parser.NewDelimiter(!util.IsSpaceRune(after), !util.IsSpaceRune(before), count, '*', processor)
	node.Value = text.NewSingleLineValueFromSegment(segment.WithStop(segment.Start+count), block.Decoder())
	block.Advance(count)
	pc.PushDelimiter(node)
	return node
}

// cjkLinks finds the addresses that touch CJK text on either side. It takes over at
// the colon of one that starts within a word, where the linkify extension never looks.
type cjkLinks struct{}

func (cjkLinks) Trigger() []byte { return []byte(" :*_~(") }

func (cjkLinks) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	line, segment := block.PeekLine()
	source, start := block.Source(), segment.Start
	scheme, inWord := parent.LastChild().(*ast.Text)
	switch {
	case pc.IsInLinkLabel():
		return nil
	case line[0] == ':':
		start = schemeStart(source, start)
		before, _ := utf8.DecodeLastRune(source[:start])
		if !inWord || !isCJK(before) || scheme.Value.Index().Stop != segment.Start || scheme.Value.Index().Start > start {
			return nil
		}
	case line[0] != 'h' && line[0] != 'w':
		start++
	}
	address, cut := cjkAddress(source[start:segment.Stop])
	if address == "" || !cut && line[0] != ':' {
		return nil
	}
	if line[0] == ':' {
		scheme.Value = text.NewSingleLineValueFromIndex(text.NewIndex(scheme.Value.Index().Start, start), block.Decoder())
	} else if start > segment.Start {
		parent.AppendChild(ast.NewText(text.NewSingleLineValueFromSegment(segment.WithStop(start), block.Decoder())))
	}
	block.Advance(start + len(address) - segment.Start)
	label := text.NewSingleLineValueFromIndex(text.NewIndex(start, start+len(address)), text.IdentityDecoder)
	if strings.HasPrefix(address, "www.") {
		address = "http://" + address
	}
	return ast.NewAutoLink(text.NewSingleLineValueFromString(address, text.IdentityDecoder), label, ast.WithAutoLinkText(label))
}

func schemeStart(source []byte, colon int) int {
	if bytes.HasSuffix(source[:colon], []byte("https")) {
		return colon - len("https")
	}
	return max(0, colon-len("http"))
}

// cjkAddress returns the address at the start of s, and whether CJK text ended it.
// Such letters belong to it only where they start a segment, as in /wiki/中文.
func cjkAddress(s []byte) (address string, cut bool) {
	if !bytes.HasPrefix(s, []byte("http://")) && !bytes.HasPrefix(s, []byte("https://")) && !bytes.HasPrefix(s, []byte("www.")) {
		return "", false
	}
	end, last := 0, ' '
	for end < min(len(s), maxURL) {
		r, size := utf8.DecodeRune(s[end:])
		cut = isCJKPunctuation(r) || isCJKLetter(r) && !isCJKLetter(last) && !strings.ContainsRune("/=#_-", last) ||
			strings.ContainsRune("“”‘’…—", r)
		if cut || unicode.IsSpace(r) || r == '<' || r == '\\' {
			break
		}
		end, last = end+size, r
	}
	address = strings.TrimRight(string(s[:end]), `?!.,:;*_~'"`)
	for excess := strings.Count(address, ")") - strings.Count(address, "("); excess > 0 && strings.HasSuffix(address, ")"); excess-- {
		address = address[:len(address)-1]
	}
	if !strings.Contains(address, ".") && !strings.Contains(address, "//localhost") {
		return "", false
	}
	return address, cut
}

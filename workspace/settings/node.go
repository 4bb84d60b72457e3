package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
)

// maxDepth keeps the recursive parser's stack small.
const maxDepth = 200

type kind byte

const (
	null kind = iota
	boolean
	number
	str
	object
	array
)

// node is a JSON value that knows where it was written. Its methods accept nil,
// which is an unset key.
type node struct {
	kind kind
	key  string // in its parent object
	text string // of a scalar; a number keeps its digits
	kids []*node
	line int
}

// syntax parses a source. A file with no value in it is an empty object.
func syntax(source Source) (hujson.Value, []byte, error) {
	text, err := source.text()
	if err != nil {
		return hujson.Value{}, nil, err
	}
	if problem := screen(text); problem.Message != "" {
		problem.File = source.Path
		return hujson.Value{}, nil, problem
	}
	if !bytes.HasSuffix(text, []byte("\n")) && len(text) > 0 {
		text = append(text, '\n') // A last comment needs its line end.
	}
	if hujson.Extra(text).IsValid() {
		text = append(text, "{}\n"...)
	}
	value, err := hujson.Parse(text)
	if err != nil {
		return value, nil, syntaxProblem(source.Path, err)
	}
	if value.Value.Kind() != '{' {
		return value, nil, Problem{File: source.Path, Line: 1, Message: `must hold one object, such as {"channels": {}}`}
	}
	return value, text, nil
}

// screen refuses what the parser would misread or be slow on.
func screen(text []byte) Problem {
	number, depth := 0, 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) {
			return Problem{Line: number, Message: notUTF8}
		}
		for _, c := range line {
			switch c {
			case '{', '[':
				depth++
			case '}', ']':
				depth = max(0, depth-1)
			}
			if depth > maxDepth {
				return Problem{Line: number, Message: fmt.Sprintf("nests deeper than the limit of %d levels; flatten it", maxDepth)}
			}
		}
	}
	return Problem{}
}

// syntaxProblem rewords the parser's error, which may quote a secret.
func syntaxProblem(path string, err error) Problem {
	var line, column int
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column) // Zero means unknown.
	cause := "check for a missing comma, colon, quote or bracket, and use straight double quotes"
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		cause = "the file ends too early; close its last string, comment or bracket"
	case line == 1 && column == 1:
		cause = "the file must start with { or a // comment; remove what stands before that"
	case strings.Contains(err.Error(), "invalid literal"):
		cause = `put keys and text in straight double quotes, and write a backslash as \\ and a line break as \n`
	}
	return Problem{File: path, Line: line, Message: fmt.Sprintf("is not valid JSON at column %d: %s", column, cause)}
}

func parseTree(source Source) (*node, error) {
	value, text, err := syntax(source)
	if err != nil {
		return nil, err
	}
	return (&lineCounter{text: text, line: 1}).convert(&value), nil
}

// lineCounter finds the lines of values that are visited in order.
type lineCounter struct {
	text         []byte
	offset, line int
}

func (c *lineCounter) convert(value *hujson.Value) *node {
	c.line += bytes.Count(c.text[c.offset:value.StartOffset], []byte("\n"))
	c.offset = value.StartOffset
	n := &node{line: c.line}
	switch v := value.Value.(type) {
	case *hujson.Object:
		n.kind = object
		for i := range v.Members {
			kid := c.convert(&v.Members[i].Value)
			kid.key = memberName(v.Members[i])
			n.kids = append(n.kids, kid)
		}
	case *hujson.Array:
		n.kind = array
		for i := range v.Elements {
			n.kids = append(n.kids, c.convert(&v.Elements[i]))
		}
	case hujson.Literal:
		n.kind, n.text = literal(v)
	}
	return n
}

func literal(v hujson.Literal) (kind, string) {
	switch v.Kind() {
	case '"':
		return str, v.String()
	case '0':
		return number, string(v)
	case 't', 'f':
		return boolean, string(v)
	default:
		return null, ""
	}
}

func memberName(member hujson.ObjectMember) string {
	name, _ := member.Name.Value.(hujson.Literal)
	return name.String()
}

// get descends through objects. A null is unset.
func (n *node) get(path ...string) *node {
	for _, key := range path {
		i := slices.IndexFunc(n.members(), func(kid *node) bool { return kid.key == key })
		if i < 0 || n.kids[i].kind == null {
			return nil
		}
		n = n.kids[i]
	}
	return n
}

func (n *node) members() []*node {
	if n == nil || n.kind != object {
		return nil
	}
	return n.kids
}

func (n *node) items() []*node {
	if n == nil || n.kind != array {
		return nil
	}
	return n.kids
}

func (n *node) string() string {
	if n == nil {
		return ""
	}
	return n.text
}

func (n *node) bool() bool { return n.string() == "true" }

func (n *node) int() int {
	i, _ := strconv.Atoi(n.string()) // Checked before; unset is zero.
	return i
}

func (n *node) strings() []string {
	var texts []string
	for _, item := range n.items() {
		texts = append(texts, item.text)
	}
	return texts
}

// with returns a copy of the object n in which path leads to value. A nil value
// removes the key.
func (n *node) with(path []string, value *node) *node {
	if len(path) == 0 {
		return value
	}
	if value == nil && n.get(path...) == nil {
		return n
	}
	out := &node{kind: object, kids: slices.Clone(n.members())}
	if n != nil {
		out.key, out.line = n.key, n.line
	}
	i := slices.IndexFunc(out.kids, func(kid *node) bool { return kid.key == path[0] })
	switch kid := n.get(path[0]).with(path[1:], value); {
	case kid == nil:
		out.kids = slices.Delete(out.kids, i, i+1)
	case i < 0:
		out.kids = append(out.kids, kid.named(path[0]))
	default:
		out.kids[i] = kid.named(path[0])
	}
	return out
}

func (n *node) named(key string) *node {
	named := *n
	named.key = key
	return &named
}

// equal ignores lines and the order of keys.
func (n *node) equal(other *node) bool {
	switch {
	case n == nil || other == nil:
		return n == other
	case n.kind != other.kind || n.text != other.text:
		return false
	case n.kind == object:
		return slices.EqualFunc(n.sorted(), other.sorted(), func(a, b *node) bool { return a.key == b.key && a.equal(b) })
	default:
		return slices.EqualFunc(n.kids, other.kids, (*node).equal)
	}
}

func (n *node) sorted() []*node {
	return slices.SortedStableFunc(slices.Values(n.kids), func(a, b *node) int { return strings.Compare(a.key, b.key) })
}

// json appends the value as compact JSON.
func (n *node) json(out []byte) []byte {
	brackets := "[]"
	switch n.kind {
	case null:
		return append(out, "null"...)
	case str:
		return append(out, hujson.String(n.text)...)
	case number, boolean:
		return append(out, n.text...)
	case object:
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, kid := range n.kids {
		if i > 0 {
			out = append(out, ',')
		}
		if n.kind == object {
			out = append(append(out, hujson.String(kid.key)...), ':')
		}
		out = kid.json(out)
	}
	return append(out, brackets[1])
}

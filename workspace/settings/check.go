package settings

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/chanfleet/chanfleet/internal/catalog"
)

// checker holds values against their declarations. Its methods return the value
// in canonical form, with variables expanded, or nil if it is unset or wrong.
type checker struct {
	file     string
	vars     Variables
	lenient  bool
	noLogin  bool // one of errors is a missing login
	errors   []error
	warnings []Problem
}

func (c *checker) fail(n *node, key, format string, args ...any) *node {
	if c.lenient {
		c.warn(n, key, format+" (it is ignored)", args...)
	} else if len(c.errors) < maxProblems {
		c.errors = append(c.errors, Problem{c.file, n.line, key, fmt.Sprintf(format, args...)})
	}
	return nil
}

func (c *checker) warn(n *node, key, format string, args ...any) {
	if len(c.warnings) < maxProblems {
		c.warnings = append(c.warnings, Problem{c.file, n.line, key, fmt.Sprintf(format, args...)})
	}
}

func (c *checker) value(field catalog.Field, n *node, key string) *node {
	if n == nil || n.kind == null {
		return nil
	}
	if field.Lenient && !c.lenient {
		c.lenient = true
		defer func() { c.lenient = false }()
	}
	switch field.Kind {
	case catalog.Object:
		return c.object(field, n, key)
	case catalog.List:
		return c.list(field, n, key)
	}
	if n.kind == object || n.kind == array {
		return c.fail(n, key, "must be %s", expectation(field))
	}
	text, ok := c.expand(field, n, key)
	if !ok || text == "" && field.Kind != catalog.Text && field.Values == nil {
		return nil
	}
	switch whole, fraction, _ := strings.Cut(text, "."); {
	case field.Kind == catalog.Proxy:
		text = withScheme(text)
	case field.Kind == catalog.Number && n.kind == number && strings.Trim(fraction, "0") == "":
		text = whole
	}
	kind, ok := fits(field, n.kind, text)
	if !ok {
		return c.fail(n, key, "must be %s", expectation(field))
	}
	return &node{kind: kind, key: n.key, text: text, line: n.line}
}

// expand refuses a reference that is the whole value, or starts a secret, and
// leads nowhere.
func (c *checker) expand(field catalog.Field, n *node, key string) (string, bool) {
	if field.Kind == catalog.Text {
		return c.vars.Expand(n.text), true
	}
	text := trim(n.text)
	secret := field.Kind == catalog.Secret
	if secret && strings.HasPrefix(text, "$$") {
		return text[1:], true
	}
	for ref := range references(text) {
		value, set := c.vars.lookup(ref.name)
		whole := ref.start == 0 && (secret || ref.end == len(text))
		if whole && (!set || secret && trim(value) == "") {
			c.fail(n, key, "%s", unsetMessage(ref.name))
			return "", false
		}
	}
	return trim(c.vars.Expand(text)), true
}

// trim drops what comes along unseen when an ID or a token is pasted.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
}

func unsetMessage(name string) string {
	const remedy = "; set it in the environment, the workspace's .env or secrets.env in Chanfleet's home"
	switch {
	case slices.Contains(TokenVariables(), name):
		return "$" + name + " is the daemon's own token and never expands; use another variable"
	case name != strings.ToUpper(name): // More likely a secret than a name.
		return "starts with $ but names no variable that is set" + remedy + ", or write $$ for a secret's leading $"
	default:
		return "the variable $" + name + " is unset or empty" + remedy
	}
}

// fits reports whether a scalar suits the field, and as which kind it is kept.
func fits(field catalog.Field, written kind, text string) (kind, bool) {
	switch field.Kind {
	case catalog.Boolean:
		return boolean, text == "true" || text == "false"
	case catalog.Number:
		i, err := strconv.ParseInt(text, 10, 64)
		return number, err == nil && strconv.FormatInt(i, 10) == text && i >= 0 && i <= cmp.Or(field.Max, math.MaxInt64)
	case catalog.URL:
		return str, isURL(text, "http", "https", "ws", "wss")
	case catalog.Proxy:
		return str, isURL(text, "http", "https", "socks5", "socks5h")
	case catalog.Text:
		return str, true
	}
	if field.Values != nil {
		return str, slices.Contains(field.Values, text)
	}
	// An ID may be typed as a number, but 1.2e9 has lost its digits.
	return str, written == str || written == number && !strings.ContainsAny(text, ".eE")
}

// withScheme reads a proxy's host:port as HTTP, as other tools do.
func withScheme(proxy string) string {
	if strings.Contains(proxy, ":") && !strings.Contains(proxy, "//") {
		return "http://" + proxy
	}
	return proxy
}

func isURL(text string, schemes ...string) bool {
	parsed, err := url.Parse(text)
	return err == nil && parsed.Hostname() != "" && slices.Contains(schemes, parsed.Scheme)
}

func expectation(field catalog.Field) string {
	switch {
	case field.Values != nil:
		return choices(field.Values)
	case field.Kind == catalog.Boolean:
		return "true or false"
	case field.Kind == catalog.Number && field.Max > 0:
		return fmt.Sprintf("a whole number from 0 to %d", field.Max)
	case field.Kind == catalog.Number:
		return "a whole number, 0 or more"
	case field.Kind == catalog.URL:
		return `an address such as "https://example.com"`
	case field.Kind == catalog.Proxy:
		return `an address such as "http://host:3128" or "socks5://host:1080"`
	default:
		return "text in double quotes"
	}
}

func (c *checker) list(field catalog.Field, n *node, key string) *node {
	if n.kind != array {
		return c.fail(n, key, `must be a list in square brackets, such as ["a", "b"]`)
	}
	each := itemOf(field)
	out := &node{kind: array, key: n.key, line: n.line}
	for i, item := range n.kids {
		if item := c.value(each, item, key+"["+strconv.Itoa(i)+"]"); item != nil {
			out.kids = append(out.kids, item)
		}
	}
	return out
}

func itemOf(list catalog.Field) catalog.Field {
	return *cmp.Or(list.Each, &catalog.Field{Kind: catalog.String})
}

func (c *checker) object(field catalog.Field, n *node, key string) *node {
	if n.kind == str && field.Shorthand != "" {
		n = &node{kind: object, key: n.key, line: n.line, kids: []*node{n.named(field.Shorthand)}}
	}
	switch {
	case n.kind != object:
		return c.fail(n, key, "must be an object in curly brackets")
	case field.Fields != nil:
		out, unknown := c.fields(field.Fields, n, key)
		for _, member := range unknown {
			c.unknown(field.Fields, member, key)
		}
		return out
	case field.Each == nil:
		return c.free(n, key)
	}
	out := &node{kind: object, key: n.key, line: n.line}
	for _, member := range c.distinct(n, key) {
		if member := c.value(*field.Each, member, join(key, member.key)); member != nil {
			out.kids = append(out.kids, member)
		}
	}
	return out
}

// free expands a value that has no declaration.
func (c *checker) free(n *node, key string) *node {
	out := &node{kind: n.kind, key: n.key, text: c.vars.Expand(n.text), line: n.line}
	kids := n.kids
	if n.kind == object {
		kids = c.distinct(n, key)
	}
	for _, kid := range kids {
		out.kids = append(out.kids, c.free(kid, join(key, kid.key)))
	}
	return out
}

// distinct returns an object's members and refuses a repeated key, since
// whichever one were dropped might be the one that was meant.
func (c *checker) distinct(n *node, key string) []*node {
	lines := make(map[string]int, len(n.kids))
	members := make([]*node, 0, len(n.kids))
	for _, member := range n.kids {
		if line, repeated := lines[member.key]; repeated {
			c.fail(member, join(key, member.key), repeatedKey, line)
			continue
		}
		lines[member.key] = member.line
		members = append(members, member)
	}
	return members
}

const repeatedKey = "is already set on line %d; keep one of the two"

func join(parent, key string) string {
	if parent == "" || key == "" {
		return parent + key
	}
	return parent + "." + key
}

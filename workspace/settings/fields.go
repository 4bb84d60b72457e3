package settings

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/chanfleet/chanfleet/internal/catalog"
)

// fields checks an object with declared keys, under all their spellings. It
// also returns the members that no field declares.
func (c *checker) fields(fields []catalog.Field, n *node, key string) (out *node, unknown []*node) {
	out = &node{kind: object, key: n.key, line: n.line}
	unknown = c.distinct(n, key)
	for _, field := range fields {
		faults := len(c.errors)
		var value *node
		for _, spelling := range spellings(field) {
			path := strings.Split(spelling, ".")
			unknown = slices.DeleteFunc(unknown, func(member *node) bool { return member.key == path[0] })
			written := n.get(path...)
			if written == nil {
				continue
			}
			switch next := c.value(field, written, join(key, spelling)); {
			case value == nil:
				value = next
			case next != nil && !next.equal(value):
				c.fail(next, join(key, spelling), "means the same as %q on line %d, but differs; keep one of the two", value.key, value.line)
			}
		}
		switch {
		case value != nil:
			out.kids = append(out.kids, value.named(field.Key))
		case field.Required && len(c.errors) == faults:
			c.fail(n, join(key, field.Key), "is missing or empty; add it")
		}
	}
	return out, unknown
}

func spellings(field catalog.Field) []string {
	return append([]string{field.Key}, field.Aliases...)
}

// unknown reports a key that no field declares.
func (c *checker) unknown(fields []catalog.Field, member *node, parent string) {
	key := join(parent, member.key)
	switch meant, ok := nearest(fields, member.key); {
	case !ok:
		c.warn(member, key, "is not a known key and has no effect; remove it")
	case meant.Access:
		c.fail(member, key, "is not a known key; did you mean %q, which controls access?", meant.Key)
	default:
		c.warn(member, key, "is not a known key and has no effect; did you mean %q?", meant.Key)
	}
}

// nearest returns the field that key is probably a misspelling of.
func nearest(fields []catalog.Field, key string) (meant catalog.Field, ok bool) {
	const longestKey = 64
	if len(key) > longestKey {
		return meant, false
	}
	key = fold(key)
	best := max(2, len(key)/3) + 1
	for _, field := range fields {
		for _, spelling := range spellings(field) {
			if distance := levenshtein.ComputeDistance(key, fold(spelling)); distance < best {
				meant, best, ok = field, distance, true
			}
		}
	}
	return meant, ok
}

// fold makes allowed_users and AllowedUsers the same.
func fold(key string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, key)
}

func findField(fields []catalog.Field, key string) catalog.Field {
	for _, field := range fields {
		if field.Key == key {
			return field
		}
	}
	return catalog.Field{}
}

package settings

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/internal/catalog"
	"github.com/chanfleet/chanfleet/internal/home"
)

func loginFile(h home.Home, channel string) string {
	return filepath.Join(h.Logins(), filepath.Base(channel)+".json")
}

// SaveLogin keeps the keys that `channel login` obtained, in their canonical
// spelling. They fill in what the channel's settings lack.
func SaveLogin(h home.Home, channel string, keys map[string]string) error {
	if err := CheckName(channel); err != nil {
		return err
	}
	data, err := json.MarshalIndent(keys, "", "  ")
	if err != nil {
		return err
	}
	return Source{Path: loginFile(h, channel), Data: append(data, '\n')}.Write()
}

// withLogin returns the entry with its saved keys added. It reports a missing
// credential itself, with the right remedy, so the type that it returns requires none.
func (c *checker) withLogin(typ catalog.Type, e Entry, path string) (catalog.Type, *node) {
	saved, err := parseTree(Read(path))
	if err != nil {
		c.errors = append(c.errors, fmt.Errorf("%w, or run `channel login %s` again", err, e.Name))
	}
	entry := e.node
	typ.Fields = slices.Clone(typ.Fields)
	for i, field := range typ.Fields {
		if slices.ContainsFunc(spellings(field), func(key string) bool { return entry.get(strings.Split(key, ".")...).string() != "" }) {
			continue
		}
		typ.Fields[i].Required = false
		text := saved.get(field.Key).string()
		if field.Kind == catalog.Secret && strings.HasPrefix(text, "$") {
			text = "$" + text
		}
		switch {
		case text != "":
			entry = entry.with([]string{field.Key}, &node{kind: str, text: text, line: entry.line})
		case field.Required && err == nil && !c.noLogin:
			c.noLogin = true
			c.errors = append(c.errors, e.Problem("is missing; run `channel login "+e.Name+"`", field.Key))
		}
	}
	return typ, entry
}

package settings

import (
	"bytes"

	"github.com/tailscale/hujson"
)

// Rewrite returns a settings file with each string passed through change. Comments
// and layout stay.
func (s Source) Rewrite(change func(string) string) (Source, error) {
	if s.Blank() {
		return s, nil
	}
	root, _, err := syntax(s)
	if err != nil {
		return s, err
	}
	changed := false
	for value := range root.All() {
		if text, ok := value.Value.(hujson.Literal); ok && text.Kind() == '"' {
			if now := change(text.String()); now != text.String() {
				value.Value, changed = hujson.String(now), true
			}
		}
	}
	if !changed {
		return s, nil
	}
	data := root.Pack()
	if bytes.Contains(s.Data, []byte("\r")) {
		data = bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))
	}
	return Source{Path: s.Path, Data: data}, nil
}

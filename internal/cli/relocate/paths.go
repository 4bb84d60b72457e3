package relocate

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/chanfleet/chanfleet/internal/cli/local"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/worker/store"
)

// A stored path is known by the name of its column or JSON field, so that what people
// wrote stays as it is.
const pathName = `(?i:\w*(?:dir|root|path|folder|cwd))`

var (
	pathColumn = regexp.MustCompile(`^` + pathName + `$`)
	pathField  = regexp.MustCompile(`"` + pathName + `":"(?:[^"\\]|\\.)*"`)
	// statePath matches the state folder at the head of a path, in whichever home.
	statePath = regexp.MustCompile(`^/.*/channels/([0-9a-f]{16})/`)
)

// rebase returns where path is once the folder from has become to.
func rebase(path, from, to string) string {
	if inside(path, to) && inside(to, from) {
		return path // The new folder is in the old one, and this has followed already.
	}
	if inside(path, from) {
		return to + path[len(from):]
	}
	return path
}

func inside(path, dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }

// Rehome points the files of the store in dir, such as those of unsent replies, at this home.
func Rehome(dir string, h home.Home) error {
	return rewriteStore(dir, h, strings.NewReplacer(), func(path string) string { return path })
}

// rewriteStore changes the paths in a store, and the workspace IDs in its keys.
func rewriteStore(dir string, h home.Home, ids *strings.Replacer, move func(path string) string) error {
	follow := func(path string) string {
		if match := statePath.FindStringSubmatch(path); match != nil {
			return filepath.Join(h.Channels(), match[1], path[len(match[0]):])
		}
		return move(path)
	}
	change := func(column, text string) string {
		if text = ids.Replace(text); pathColumn.MatchString(column) {
			return follow(text)
		}
		return pathField.ReplaceAllStringFunc(text, func(field string) string {
			name, value, _ := strings.Cut(field, ":")
			var path string
			if json.Unmarshal([]byte(value), &path) != nil || follow(path) == path {
				return field
			}
			moved, _ := json.Marshal(follow(path)) // A string always encodes.
			return name + ":" + string(moved)
		})
	}
	return local.WithStore(dir, store.Guest, func(db *store.DB) error {
		return db.Write(func(tx *store.Tx) error { return tx.Rewrite(change) })
	})
}

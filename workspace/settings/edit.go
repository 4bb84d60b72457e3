package settings

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The kinds of refused edit, for errors.Is.
var (
	ErrName     = errors.New("invalid channel name")
	ErrNotFound = errors.New("no such channel")
	ErrConfig   = errors.New("invalid channel settings")
	ErrSecret   = errors.New("invalid secret")
)

// Change is a channel's whole new entry.
type Change struct {
	// Config is a JSON object that holds no secret.
	Config json.RawMessage
	// Secrets is keyed as Instance.Secrets is. A secret that it omits is preserved.
	Secrets map[string]SecretChange
	// Startup, if set, says whether the channel starts with the daemon.
	Startup *bool
}

// SecretChange is what happens to one secret.
type SecretChange struct {
	Operation Operation `json:"operation"`
	// Value goes with Replace. A lone $NAME is written as it is. Anything else goes
	// into secrets.env, and the settings get a reference to it.
	Value string `json:"value,omitempty"`
}

// Operation is a way to change a secret.
type Operation string

// The operations.
const (
	Preserve Operation = "preserve"
	Replace  Operation = "replace"
	Clear    Operation = "clear"
)

// Put returns the edit that creates or replaces a channel in file.
func (s Scope) Put(file *File, name string, change Change) (Edit, error) {
	if err := CheckName(name); err != nil {
		return Edit{}, fmt.Errorf("%w: %w", ErrName, err)
	}
	entry, err := parseTree(Source{Path: "config", Data: change.Config})
	if err != nil {
		return Edit{}, fmt.Errorf("%w: %w", ErrConfig, err)
	}
	if given := s.hidden(entry); len(given) > 0 {
		return Edit{}, fmt.Errorf(`%w: %q is a secret; send it under "secrets", not in "config"`, ErrSecret, given[0].key)
	}
	if err := s.checkIDs(file.root.get("channels", name), entry); err != nil {
		return Edit{}, err
	}
	entry = s.preserve(file.root.get("channels", name), entry, change.Secrets)
	stored := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(change.Secrets)) {
		secret := change.Secrets[key]
		value := trim(secret.Value)
		switch {
		case value == "" && (secret.Operation == Preserve || secret.Operation == Clear):
			continue
		case value == "" || secret.Operation != Replace:
			return Edit{}, fmt.Errorf(`%w: %q needs the operation "replace" with a value, or "preserve" or "clear" without one`, ErrSecret, key)
		}
		path, ok := s.secretPath(entry, key)
		if !ok {
			return Edit{}, fmt.Errorf(`%w: %q is not a secret of this channel type; check its spelling, or send it in "config"`, ErrSecret, key)
		}
		if _, isReference := soleReference(value); !isReference {
			variable := storedName(name, path[len(path)-1])
			stored[variable], value = value, "$"+variable
		}
		entry = entry.with(path, &node{kind: str, text: value})
	}
	edit := file.edit(entry, "channels", name)
	edit.Secrets = stored
	return edit, nil
}

// preserve carries over the old entry's secrets, but never to another platform.
func (s Scope) preserve(old, entry *node, changes map[string]SecretChange) *node {
	if !old.get("type").equal(entry.get("type")) {
		return entry
	}
	for _, secret := range s.hidden(old) {
		if change, named := changes[secret.key]; named && change.Operation != Preserve {
			continue
		}
		parent := entry.get(secret.path[:len(secret.path)-1]...)
		gone := secret.path[0] == "webhooks" && (parent == nil || parent.get("secretEnv") != nil) || (secret.path[0] == "agent" || secret.path[0] == "transcribe") && parent == nil
		if !gone && entry.get(secret.path...) == nil {
			entry = entry.with(secret.path, old.get(secret.path...))
		}
	}
	return entry
}

// secretPath returns where the secret of that key belongs.
func (s Scope) secretPath(entry *node, key string) ([]string, bool) {
	path := strings.Split(key, ".")
	if last := len(path) - 1; path[0] == "webhooks" && last > 3 { // The source's name holds dots.
		path = []string{path[0], path[1], strings.Join(path[2:last], "."), path[last]}
	}
	if key == "proxy" || len(path) == 3 && path[0] == "agent" && path[1] == "env" {
		return path, true
	}
	probe := entry.with(path, &node{kind: str, text: "$SECRET"})
	return path, slices.ContainsFunc(s.hidden(probe), func(found secret) bool { return found.key == key })
}

// Delete returns the edit that removes a channel from file and from its serve.channels.
func (f *File) Delete(name string) (Edit, error) {
	if err := f.Need(name); err != nil {
		return Edit{}, err
	}
	edit := f.edit(nil, "channels", name)
	if list := f.root.get("serve", "channels"); list.items() != nil {
		edit.to = edit.to.with([]string{"serve", "channels"}, list.listing(name, false))
	}
	return edit, nil
}

// Need fails with ErrName or ErrNotFound unless the file defines the channel.
func (f *File) Need(name string) error {
	if f.Defines(name) {
		return nil
	}
	if err := CheckName(name); err != nil {
		return fmt.Errorf("%w: %w", ErrName, err)
	}
	return fmt.Errorf("%w: %s does not define %q; `channel list` shows the file of each channel", ErrNotFound, f.Path, name)
}

// AddOperator returns the edit that makes a sender an operator of a channel.
func (f *File) AddOperator(name, senderID string) (Edit, error) {
	if err := f.Need(name); err != nil {
		return Edit{}, err
	}
	return f.extend(senderID, "channels", name, "operators")
}

// Trust returns the edit that adds a folder to trustedFolders.
func (f *File) Trust(root string) (Edit, error) { return f.extend(root, "trustedFolders") }

func (f *File) extend(item string, path ...string) (Edit, error) {
	list := f.root.get(path...)
	if list != nil && list.kind != array {
		return Edit{}, fmt.Errorf("%w: %w", ErrConfig, Problem{f.Path, list.line, strings.Join(path, "."), "must be a list in square brackets"})
	}
	return f.edit(list.listing(item, true), path...), nil
}

// listing returns a copy of the list n with or without an item.
func (n *node) listing(item string, listed bool) *node {
	out := &node{kind: array, kids: slices.Clone(n.items())}
	switch {
	case !listed:
		out.kids = slices.DeleteFunc(out.kids, func(kid *node) bool { return kid.text == item })
	case !slices.Contains(n.strings(), item):
		out.kids = append(out.kids, &node{kind: str, text: item})
	}
	return out
}

// storedPrefix starts the names of the variables that edits create and remove.
const storedPrefix = "CHANFLEET_SECRET_"

// storedName is new each time, so that the old value holds until the settings
// refer to the new one.
func storedName(channel, key string) string {
	name := strings.Map(func(r rune) rune {
		if isNameRune(r) {
			return r
		}
		return '_'
	}, channel+"_"+key)
	return storedPrefix + strings.ToUpper(name) + "_" + rand.Text()[:8]
}

// Revert returns the edit that makes f what it was before, with the stored secrets that
// it had then. secrets is secrets.env as it was, and as it is.
func (f *File) Revert(before *File, secretsBefore, secretsNow Source) Edit {
	had, _ := ParseEnv(secretsBefore) // One that does not parse has lost nothing.
	has, _ := ParseEnv(secretsNow)
	edit := Edit{from: f.root, to: before.root, exact: &[2]Source{f.Source, before.Source}, Secrets: map[string]string{}}
	if before.root == nil {
		edit.to, edit.exact = &node{kind: object}, nil
	}
	for _, name := range storedIn(before.Source) {
		if value, ok := had[name]; ok && has[name] == "" {
			edit.Secrets[name] = value
		}
	}
	return edit
}

// checkIDs refuses a new entry of a list of senders that could match nobody. What the
// file has already is left alone.
func (s Scope) checkIDs(old, entry *node) error {
	typ, plugin := s.typeOf(entry)
	for _, key := range []string{"allowedUsers", "deniedUsers", "operators"} {
		for _, id := range entry.get(key).strings() {
			switch {
			case plugin != nil || slices.Contains(old.get(key).strings(), id):
			case strings.ContainsAny(id, ",，"):
				return fmt.Errorf("%w: %s has %q as one ID; give each ID an entry of its own", ErrConfig, key, id)
			case strings.HasPrefix(id, "@"):
				return fmt.Errorf("%w: %s has %q, but no ID on %s starts with @; once that person has written, `channel logs` shows their ID",
					ErrConfig, key, id, typ.DisplayName)
			}
		}
	}
	return nil
}

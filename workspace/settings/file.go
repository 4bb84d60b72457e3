package settings

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chanfleet/chanfleet/internal/catalog"
)

// Origin says whose a settings file is.
type Origin int

// The origins.
const (
	User      Origin = iota // Chanfleet's, in its home
	Workspace               // Chanfleet's, in a workspace
	Qwen                    // Qwen Code's: only channels, serve.channels and proxy are read
)

// File is a parsed settings file. It is immutable.
type File struct {
	Source
	Origin Origin
	// Err says why nothing in the file counts.
	Err error
	// Warnings concern the top level; each channel has its own.
	Warnings []Problem
	root     *node
}

// Parse reads a file's structure. Values are checked when they are used.
func Parse(source Source, origin Origin) *File {
	file := &File{Source: source, Origin: origin}
	if len(source.Data) == 0 && source.Fault == "" {
		return file
	}
	root, err := parseTree(source)
	if err != nil {
		file.Err = err
		return file
	}
	if origin == Qwen {
		keepShared(root)
	}
	c := checker{file: source.Path}
	known := append(catalog.TopLevel(), catalog.Field{Key: "channels"}, catalog.Field{Key: "$schema"})
	for _, member := range c.distinct(root, "") {
		switch {
		case member.key == "channels" && member.kind != object && member.kind != null:
			c.fail(member, member.key, `must be an object of channels by name, such as {"ops": {"type": "telegram"}}`)
		case member.key == "trustedFolders" && origin != User:
			c.warn(member, member.key, "counts only in the user-level settings; use `channel trust`")
		case findField(catalog.Type{}.Keys(), member.key).Access:
			c.fail(member, member.key, "controls access only inside a channel; move it to channels.NAME")
		case findField(known, member.key).Key == "":
			c.unknown(known, member, "")
		case member.key == "serve" && member.kind == object:
			keys := findField(known, member.key).Fields
			for _, kid := range c.distinct(member, member.key) {
				if findField(keys, kid.key).Key == "" {
					c.unknown(keys, kid, member.key)
				}
			}
		}
	}
	if file.Err, file.Warnings = errors.Join(c.errors...), c.warnings; file.Err == nil {
		file.root = root
	}
	return file
}

// keepShared drops all of Qwen Code's file but channels, serve.channels and proxy.
func keepShared(root *node) {
	root.kids = slices.DeleteFunc(root.kids, func(n *node) bool {
		if n.key == "serve" && n.kind == object {
			n.kids = slices.DeleteFunc(n.kids, func(kid *node) bool { return kid.key != "channels" })
			return len(n.kids) == 0
		}
		return !slices.Contains([]string{"channels", "serve", "proxy"}, n.key)
	})
}

// Mentions reports whether the text of the file holds name in quotes, which is
// all that can be told of a file that does not parse.
func (f *File) Mentions(name string) bool {
	text, _ := f.text() // Unreadable text mentions nothing.
	return bytes.Contains(text, []byte(`"`+name+`"`))
}

// Defines reports whether the file has an entry for the channel.
func (f *File) Defines(name string) bool { return f.root.get("channels", name) != nil }

// TrustedFolders returns the folders as written, with variables expanded.
func (f *File) TrustedFolders(vars Variables) ([]string, []Problem) {
	const key = "trustedFolders"
	c := checker{file: f.Path, vars: vars, lenient: true}
	var folders []string
	for _, item := range c.value(findField(catalog.TopLevel(), key), f.root.get(key), key).items() {
		if strings.HasPrefix(item.text, "/") || strings.HasPrefix(item.text, "~") {
			folders = append(folders, item.text)
		} else {
			c.fail(item, key, "must hold absolute paths")
		}
	}
	return folders, c.warnings
}

// All is the name that selects every channel of the primary workspace.
const All = "all"

// MaxName is the length of the longest channel name, in characters.
const MaxName = 128

// CheckName says why name cannot be a channel's, without repeating it.
func CheckName(name string) error {
	switch {
	case name == "":
		return errors.New("a channel's name must not be empty")
	case name != strings.TrimSpace(name):
		return errors.New("a channel's name must not start or end with white space")
	case !utf8.ValidString(name) || strings.ContainsFunc(name, invisible):
		return errors.New("a channel's name must not hold control or invisible characters")
	case strings.ContainsAny(name, `/\`) || name == "." || name == "..":
		return errors.New(`a channel's name must not hold a slash, or be "." or ".."`)
	case utf8.RuneCountInString(name) > MaxName:
		return fmt.Errorf("a channel's name must not be longer than %d characters", MaxName)
	case name == All:
		return errors.New(`"all" selects every channel, so it can neither name one nor stand among names`)
	}
	return nil
}

func invisible(r rune) bool {
	return !unicode.IsPrint(r) || unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

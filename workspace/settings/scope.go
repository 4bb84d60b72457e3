package settings

import (
	"errors"
	"fmt"
	"slices"

	"github.com/chanfleet/chanfleet/internal/catalog"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/home"
)

// Scope is the settings that hold in one workspace.
type Scope struct {
	Home home.Home
	// Files are in rising precedence.
	Files     []*File
	Variables Variables
}

// Entry is a channel as written, not yet checked.
type Entry struct {
	Name string
	File *File
	node *node
	// repeats is the line of an earlier entry of that name in the same file.
	repeats int
}

// Entries merges the files' channels by name, in the order of first mention.
func (s Scope) Entries() []Entry {
	var entries []Entry
	index := map[string]int{}
	for _, file := range s.Files {
		for _, n := range file.root.get("channels").members() {
			entry := Entry{Name: n.key, File: file, node: n}
			i, seen := index[n.key]
			switch {
			case n.kind == null:
			case !seen:
				index[n.key] = len(entries)
				entries = append(entries, entry)
			default:
				if entries[i].File == file {
					entry.repeats = entries[i].node.line
				}
				entries[i] = entry
			}
		}
	}
	return entries
}

// Problem returns a fault in the entry, at its own line unless path leads to a key.
func (e Entry) Problem(message string, path ...string) Problem {
	problem := Problem{File: e.File.Path, Line: e.node.line, Key: e.key(), Message: message}
	for i, key := range path {
		problem.Key = join(problem.Key, key)
		if n := e.node.get(path[:i+1]...); n != nil {
			problem.Line = n.line
		}
	}
	return problem
}

func (e Entry) key() string { return "channels." + e.Name }

// Cwd returns the entry's cwd with variables expanded, or "" if it has none.
func (s Scope) Cwd(e Entry) string { return s.Variables.Expand(e.node.get("cwd").string()) }

// top returns the value at path from the last file that has one.
func (s Scope) top(path ...string) (*File, *node) {
	for _, file := range slices.Backward(s.Files) {
		if n := file.root.get(path...); n != nil {
			return file, n
		}
	}
	return &File{}, nil
}

// inherit checks a top-level value on behalf of c, which gets its faults.
func (s Scope) inherit(c *checker, check func(n *node) *node, path ...string) *node {
	file, n := s.top(path...)
	defer func(own string) { c.file = own }(c.file)
	c.file = file.Path
	return check(n)
}

// Agent returns the top-level agent setting.
func (s Scope) Agent() (config.Agent, error) {
	c := checker{vars: s.Variables}
	agent := s.defaultAgent(&c)
	agent.Sandbox = s.apiSandbox(&c)
	return agent, errors.Join(c.errors...)
}

func (s Scope) defaultAgent(c *checker) (agent config.Agent) {
	s.inherit(c, func(n *node) *node {
		n = c.value(findField(catalog.TopLevel(), "agent"), n, "agent")
		agent = c.agent(n, "agent")
		return n
	}, "agent")
	return agent
}

// Startup is the serve.channels setting.
type Startup struct {
	// File is where it is set; empty if nowhere.
	File  string
	All   bool
	Names []string
	// Skipped reports each bad name by its index, or a value that is no list.
	Skipped []Problem
}

// Includes reports whether the channel starts with serve.
func (s Startup) Includes(name string) bool { return s.All || slices.Contains(s.Names, name) }

// Startup returns serve.channels from the last file that sets it. Names are never
// trimmed or otherwise repaired.
func (s Scope) Startup() Startup {
	const key = "serve.channels"
	file, list := s.top("serve", "channels")
	if list == nil {
		if file, serve := s.top("serve"); serve != nil && serve.kind != object {
			return Startup{File: file.Path, Skipped: []Problem{{file.Path, serve.line, key, `must be written as "serve": {"channels": ["ops"]}`}}}
		}
		return Startup{}
	}
	startup := Startup{File: file.Path}
	c := checker{file: file.Path}
	if list.kind != array {
		c.warn(list, key, `must be a list of names, such as ["ops"]`)
	}
	for i, item := range list.items() {
		name := s.Variables.Expand(item.text)
		switch err := CheckName(name); {
		case item.kind != str:
			c.warn(item, fmt.Sprintf("%s[%d]", key, i), "is skipped: a channel's name must be text in double quotes")
		case name == All && len(list.kids) == 1:
			startup.All = true
		case err != nil:
			c.warn(item, fmt.Sprintf("%s[%d]", key, i), "is skipped: %v", err)
		case !slices.Contains(startup.Names, name):
			startup.Names = append(startup.Names, name)
		}
	}
	startup.Skipped = c.warnings
	return startup
}

package acp

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Tool is what is known of a tool call.
type Tool struct {
	ID, Title, Kind, Status string
	// Command is the shell command that it runs, if any.
	Command string
	// Paths are all the files that it names.
	Paths []string
	// Arguments are its input, but for the command.
	Arguments []Argument
	// Description is the agent's prose about the call.
	Description string
	// Diffs are the changes that it makes to files, as the agent last stated them.
	Diffs []Diff
	// Begun says that the call has been in progress, whatever Status is now.
	Begun bool
}

// Diff is a change to one file. Old is nil if the file is new.
type Diff struct {
	Path string
	Old  *string
	New  string
	// Deleted says that the file is removed, and not just emptied.
	Deleted bool
	// Follows is the file that the call lists just before this one, if this is an update and
	// that file has no diff. Codex states a move in no other way.
	Follows string
}

// Passage returns the text that the diff replaces, or "".
func (d Diff) Passage() string {
	if d.Old == nil {
		return ""
	}
	return *d.Old
}

// Argument is one member of a tool's input.
type Argument struct {
	// Name is empty if the input is no object.
	Name string
	// Value is a string's own text, or else JSON.
	Value string
}

// NamesFile reports whether the argument is one of those that Tool.Paths has.
func (a Argument) NamesFile() bool {
	return slices.Contains([]string{"file_path", "filePath", "filepath", "fileName", "absolute_path", "notebook_path", "path"}, a.Name)
}

// ParseTool reads a tool call, or a change to one.
func ParseTool(raw string) Tool {
	call := gjson.Parse(raw)
	t := Tool{
		ID: own(call.Get("toolCallId")), Title: own(call.Get("title")),
		Kind: own(call.Get("kind")), Status: own(call.Get("status")),
	}
	t.Begun = t.Status == "in_progress"
	listed, changed := texts(call.Get("locations.#.path")), texts(call.Get("content.#.path"))
	t.Paths = slices.Concat(listed, changed)
	if input := call.Get("rawInput"); input.IsObject() {
		input.ForEach(func(key, value gjson.Result) bool {
			t.addArgument(own(key), value)
			return true
		})
	} else {
		t.addArgument("", input)
	}
	t.Paths = union(t.Paths, nil)
	for _, change := range call.Get(`content.#(type=="diff")#`).Array() {
		diff := Diff{Path: own(change.Get("path")), New: own(change.Get("newText"))}
		if old := change.Get("oldText"); old.Type == gjson.String {
			diff.Old = new(own(old))
		}
		diff.Deleted = change.Get("_meta.kind").Str == "delete" || diff.Old != nil && change.Get("newText").Type == gjson.Null
		if i := slices.Index(listed, diff.Path); i > 0 && change.Get("_meta.kind").Str == "update" && !slices.Contains(changed, listed[i-1]) {
			diff.Follows = listed[i-1]
		}
		t.Diffs = append(t.Diffs, diff)
	}
	if !t.Finished() { // By then the content is the tool's output.
		t.Description = strings.Join(texts(call.Get("content.#.content.text")), "\n")
	}
	return t
}

func texts(list gjson.Result) (all []string) {
	for _, text := range list.Array() {
		all = append(all, own(text))
	}
	return all
}

func (t *Tool) addArgument(name string, value gjson.Result) {
	argument := Argument{name, strings.Clone(strings.ToValidUTF8(value.String(), "\uFFFD"))}
	switch {
	case value.Type == gjson.Null:
	case name == "command" && commandLine(value) != "":
		t.Command = commandLine(value)
	case argument.NamesFile():
		t.Paths = append(t.Paths, argument.Value)
		fallthrough
	default:
		t.Arguments = append(t.Arguments, argument)
	}
}

// ToolOutput returns the text that a finished call has printed or returned.
func ToolOutput(raw string) string {
	call := gjson.Parse(raw)
	var texts []string
	for _, text := range call.Get("content.#.content.text").Array() {
		texts = append(texts, text.Str)
	}
	result := call.Get("rawOutput")
	output := cmp.Or(strings.Join(texts, "\n"), result.Str, result.Get("formatted_output").Str, result.Get("output").Str)
	return strings.ToValidUTF8(output, "\uFFFD")
}

// Merge returns the call after a change, which carries only what is new. An agent
// may leave out of its request an argument that it announced, so those stay.
func (t Tool) Merge(change Tool) Tool {
	kept := slices.DeleteFunc(slices.Clone(t.Arguments), func(old Argument) bool {
		return slices.ContainsFunc(change.Arguments, func(a Argument) bool { return a.Name == old.Name })
	})
	if change.Diffs != nil {
		t.Diffs = change.Diffs
	}
	return Tool{
		Diffs:       t.Diffs,
		Begun:       t.Begun || change.Begun,
		ID:          cmp.Or(change.ID, t.ID),
		Title:       cmp.Or(change.Title, t.Title),
		Kind:        cmp.Or(change.Kind, t.Kind),
		Status:      cmp.Or(change.Status, t.Status),
		Command:     cmp.Or(change.Command, t.Command),
		Paths:       union(t.Paths, change.Paths),
		Arguments:   append(kept, change.Arguments...),
		Description: cmp.Or(change.Description, t.Description),
	}
}

// Finished reports whether the call has ended.
func (t Tool) Finished() bool { return t.Status == "completed" || t.Status == "failed" }

func union(a, b []string) []string {
	both := slices.DeleteFunc(slices.Concat(a, b), func(s string) bool { return s == "" })
	slices.Sort(both)
	return slices.Compact(both)
}

// commandLine reads a command given as one string or as its arguments.
func commandLine(command gjson.Result) string {
	if !command.IsArray() {
		return own(command)
	}
	var words []string
	for _, argument := range command.Array() {
		word := argument.String()
		if quoted := strconv.Quote(word); word == "" || strings.Contains(word, " ") || len(quoted) != len(word)+2 {
			word = quoted
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

// HasInput reports whether a call's arguments are exactly those of a JSON object.
func (t Tool) HasInput(input json.RawMessage) bool {
	if len(input) == 0 {
		return len(t.Arguments) == 0
	}
	other := ParseTool(`{"rawInput":` + string(input) + `}`).Arguments
	return len(other) == len(t.Arguments) && !slices.ContainsFunc(other, func(a Argument) bool { return !slices.Contains(t.Arguments, a) })
}

package acp

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// The kinds of update that Chanfleet understands.
const (
	UpdateMessage     = "agent_message_chunk"
	UpdateUserMessage = "user_message_chunk"
	UpdateTool        = "tool_call"
	UpdateToolChange  = "tool_call_update"
	UpdateUsage       = "usage_update"
	UpdateMode        = "current_mode_update"
	UpdateOptions     = "config_option_update"
)

// Update is news from a session, of any kind. Its methods decode on demand.
type Update struct {
	Session string
	Kind    string
	// Raw is the update as the agent wrote it.
	Raw string
	// Cut says that the update was too long to read. Raw is then empty.
	Cut bool
}

func parseUpdate(params string, cut bool) Update {
	u := Update{Cut: cut}
	gjson.Parse(params).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "sessionId":
			u.Session = value.Str
		case "update":
			u.Raw = value.Raw
		}
		return true
	})
	u.Kind = gjson.Get(u.Raw, "sessionUpdate").Str
	if cut {
		u.Raw = ""
	}
	return u
}

// Content returns a message chunk's content, with valid UTF-8. What a subagent
// tells its parent is no part of the answer, and comes back empty.
func (u Update) Content() Block {
	if strings.Contains(u.Raw, `"parentToolCallId"`) && gjson.Get(u.Raw, "_meta.parentToolCallId").Str != "" {
		return Block{}
	}
	content := gjson.Get(u.Raw, "content")
	if text := content.Get("text"); text.Exists() {
		return Text(strings.ToValidUTF8(text.Str, "\uFFFD"))
	}
	kind := own(content.Get("type"))
	if kind == "resource" {
		content = content.Get("resource")
	}
	data, err := base64.StdEncoding.DecodeString(cmp.Or(content.Get("data").Str, content.Get("blob").Str))
	if err != nil {
		data = nil
	}
	return Block{
		Type: kind, Text: own(content.Get("text")), Data: data,
		Mime: own(content.Get("mimeType")), URI: own(content.Get("uri")),
	}
}

// Context returns how much of the model's window a usage update says is used.
func (u Update) Context() (used, size int64) {
	return gjson.Get(u.Raw, "used").Int(), gjson.Get(u.Raw, "size").Int()
}

// Tokens returns the cost of one model call, which Qwen Code puts on an empty chunk.
func (u Update) Tokens() Tokens {
	if !strings.Contains(u.Raw, `"usage"`) {
		return Tokens{}
	}
	usage := gjson.Get(u.Raw, "_meta.usage")
	return Tokens{Input: usage.Get("inputTokens").Int(), Output: usage.Get("outputTokens").Int()}
}

// Tool is what is known of a tool call.
type Tool struct {
	ID, Title, Kind, Status string
	// Command is the shell command that it runs, if any.
	Command string
	// Paths are all the files that it names.
	Paths []string
	// Input is its arguments as JSON, unless it is a command or an edit.
	Input string
}

// ParseTool reads a tool call, or a change to one.
func ParseTool(raw string) Tool {
	call := gjson.Parse(raw)
	input := call.Get("rawInput")
	t := Tool{
		ID: own(call.Get("toolCallId")), Title: own(call.Get("title")),
		Kind: own(call.Get("kind")), Status: own(call.Get("status")),
		Command: commandLine(input.Get("command")),
	}
	named := append(call.Get("locations.#.path").Array(), call.Get("content.#.path").Array()...)
	for _, key := range []string{"file_path", "filePath", "filepath", "absolute_path", "notebook_path", "path"} {
		named = append(named, input.Get(key))
	}
	for _, name := range named {
		if path := own(name); path != "" {
			t.Paths = append(t.Paths, path)
		}
	}
	t.Paths = union(t.Paths, nil)
	if t.Command == "" && (t.Kind != "edit" || len(t.Paths) == 0) && input.Type != gjson.Null && input.Raw != "{}" {
		t.Input = strings.Clone(strings.ToValidUTF8(input.Raw, "\uFFFD"))
	}
	return t
}

// Merge returns the call after a change, which carries only what is new.
func (t Tool) Merge(change Tool) Tool {
	return Tool{
		ID:      cmp.Or(change.ID, t.ID),
		Title:   cmp.Or(change.Title, t.Title),
		Kind:    cmp.Or(change.Kind, t.Kind),
		Status:  cmp.Or(change.Status, t.Status),
		Command: cmp.Or(change.Command, t.Command),
		Paths:   union(t.Paths, change.Paths),
		Input:   cmp.Or(change.Input, t.Input),
	}
}

// Finished reports whether the call has ended.
func (t Tool) Finished() bool { return t.Status == "completed" || t.Status == "failed" }

func union(a, b []string) []string {
	both := slices.Concat(a, b)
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

// own returns a string as valid UTF-8 that does not keep its line in memory.
func own(value gjson.Result) string {
	return strings.Clone(strings.ToValidUTF8(value.Str, "\uFFFD"))
}

package interaction

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
)

// The arguments that are understood. Any other may change what a call does or where.
var (
	proseArguments  = []string{"description", "justification", "instruction"}
	folderArguments = []string{"cwd", "directory", "workdir", "dir_path"}
	// editArguments say only what is written into the named files.
	editArguments = []string{
		"content", "file_text", "diff", "edits", "old_string", "new_string", "oldString", "newString", "old_str", "new_str",
		"replace_all", "replaceAll", "allow_multiple", "expected_replacements", "insert_line", "insert_text",
		"cell_id", "cell_type", "edit_mode", "new_source",
	}
)

// unexplained returns the arguments that a call's command or files do not account for.
func (p Policy) unexplained(tool acp.Tool) []acp.Argument {
	edits := editsFiles(tool)
	return slices.DeleteFunc(slices.Clone(tool.Arguments), func(a acp.Argument) bool {
		return aboutFiles(tool) && a.NamesFile() ||
			edits && slices.Contains(editArguments, a.Name) ||
			(edits || tool.Command != "") && slices.Contains(proseArguments, a.Name) ||
			a.Name == "commands" && repeatsCommand(tool, a.Value) ||
			a.Value == p.Dir && slices.Contains(folderArguments, a.Name)
	})
}

// editInput is what an edit writes, for one of which no diff can be made.
func editInput(tool acp.Tool) string {
	var lines []string
	for _, a := range tool.Arguments {
		if editsFiles(tool) && slices.Contains(editArguments, a.Name) {
			lines = append(lines, a.Name+": "+a.Value)
		}
	}
	return strings.Join(lines, "\n")
}

func editsFiles(tool acp.Tool) bool { return tool.Kind == "edit" && len(tool.Paths) > 0 }

// repeatsCommand recognises a JSON list that only splits the command into its parts.
func repeatsCommand(tool acp.Tool, list string) bool {
	var parts []string
	return tool.Command != "" && json.Unmarshal([]byte(list), &parts) == nil &&
		!slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(tool.Command, part) })
}

func aboutFiles(tool acp.Tool) bool {
	return tool.Command == "" && len(tool.Paths) > 0 && slices.Contains([]string{"read", "edit", "delete", "move"}, tool.Kind)
}

// detail is all that is known of what a call would do. Nothing in it is cut, but a protected
// file's text is masked.
func (p Policy) detail(tool acp.Tool) string {
	var lines []string
	switch {
	case tool.Command != "":
		lines = []string{tool.Command}
	case aboutFiles(tool):
		for _, path := range tool.Paths {
			lines = append(lines, p.relative(path))
		}
	case len(tool.Arguments) == 0 && preset.RunsIn(tool, p.Dir):
		lines = []string{tool.Title}
	case len(tool.Arguments) == 0 || tool.Kind == "execute":
		// An agent that sends no input has the command in the title, and the folder in its prose.
		lines = append([]string{tool.Title, tool.Description}, tool.Paths...)
	}
	for _, a := range p.unexplained(tool) {
		if slices.Contains(editArguments, a.Name) && p.Hides(tool.Paths, a.Value) {
			a.Value = redact.Mask
		}
		lines = append(lines, strings.TrimPrefix(a.Name+": "+a.Value, ": "))
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

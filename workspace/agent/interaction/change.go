package interaction

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/chanfleet/chanfleet/internal/confine"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

const (
	// maxFile is the largest file that is read in order to show a request.
	maxFile = 1 << 20
	// maxDiff bounds the diffs of one request together.
	maxDiff = 4 << 20
)

// changes says what a call would do to files.
func (p Policy) changes(tool acp.Tool) (all []*agentpb.Change) {
	for _, diff := range tool.Diffs {
		all = append(all, p.change(diff, tool))
	}
	if len(all) == 0 && aboutFiles(tool) {
		all = p.changesFromInput(tool)
	}
	if input := editInput(tool); len(all) == 0 && input != "" && p.Hides(tool.Paths, input) {
		return []*agentpb.Change{{Path: p.relative(tool.Paths[0]), Hidden: true}}
	}
	room := maxDiff
	for _, change := range all {
		if len(change.GetDiff()) > room {
			change.Diff, change.Truncated = strings.ToValidUTF8(change.GetDiff()[:room], ""), true
		}
		room -= len(change.GetDiff())
	}
	return all
}

// changesFromInput serves an agent that sends no diff of the protocol's kind.
func (p Policy) changesFromInput(tool acp.Tool) (all []*agentpb.Change) {
	if tool.Kind == "delete" {
		for _, path := range tool.Paths {
			all = append(all, p.change(acp.Diff{Path: path}, tool))
		}
		return all
	}
	if tool.Kind != "edit" {
		return nil
	}
	if patch, ok := argument(tool, "diff"); ok {
		return []*agentpb.Change{p.patch(tool.Paths, patch)}
	}
	text, ok := argument(tool, "content", "file_text", "new_string", "newString", "new_str")
	if _, inserts := argument(tool, "insert_line"); !ok || inserts {
		return nil
	}
	diff := acp.Diff{Path: tool.Paths[0], New: text}
	if old, ok := argument(tool, "old_string", "oldString", "old_str"); ok {
		diff.Old = &old
	}
	return []*agentpb.Change{p.change(diff, tool)}
}

func argument(tool acp.Tool, names ...string) (string, bool) {
	i := slices.IndexFunc(tool.Arguments, func(a acp.Argument) bool { return slices.Contains(names, a.Name) })
	if i < 0 {
		return "", false
	}
	return tool.Arguments[i].Value, true
}

// patch takes a unified diff that the agent made itself.
func (p Policy) patch(paths []string, text string) *agentpb.Change {
	change := &agentpb.Change{Path: p.relative(paths[0])}
	header, hunks, found := strings.Cut("\n"+text, "\n@@")
	if change.Diff = "@@" + hunks; !found {
		change.Diff = text
	}
	for line := range strings.Lines(header) {
		switch line = strings.TrimSpace(line); {
		case !strings.HasSuffix(line, "/dev/null"):
		case strings.HasPrefix(line, "--- "):
			change.Kind = agentpb.ChangeKind_CHANGE_KIND_CREATE
		case strings.HasPrefix(line, "+++ "):
			change.Kind = agentpb.ChangeKind_CHANGE_KIND_DELETE
		}
	}
	if p.Hides(paths, text) {
		change.Diff, change.Hidden = "", true
	}
	return change
}

// change completes an agent's diff from the file. Agents send only the passage that they
// replace, or no old text for a file that they overwrite.
func (p Policy) change(diff acp.Diff, tool acp.Tool) *agentpb.Change {
	change := &agentpb.Change{Path: p.relative(diff.Path)}
	var before string
	if diff.Old != nil {
		before = *diff.Old
	}
	after := diff.New
	present, known := p.read(diff.Path)
	_, absent := os.Lstat(p.absolute(diff.Path))
	all, _ := argument(tool, "replace_all", "replaceAll", "allow_multiple")
	switch {
	case diff.Deleted || tool.Kind == "delete":
		if change.Kind, after = agentpb.ChangeKind_CHANGE_KIND_DELETE, ""; known {
			before = present
		}
	case before != "":
		if n := strings.Count(present, before); n == 1 || n > 1 && all == "true" && n*len(after) <= maxDiff {
			before, after = present, strings.ReplaceAll(present, before, after)
		}
	case errors.Is(absent, os.ErrNotExist):
		change.Kind = agentpb.ChangeKind_CHANGE_KIND_CREATE
	case known:
		before = present
	default:
		change.Kind = agentpb.ChangeKind_CHANGE_KIND_OVERWRITE
	}
	if change.Hidden = p.protected(diff.Path) || slices.ContainsFunc([]string{present, before, after}, confine.HoldsKey); !change.Hidden {
		change.Diff = strings.TrimPrefix(udiff.Unified("a", "b", before, after), "--- a\n+++ b\n")
	}
	return change
}

// Hides reports whether a text from these files, or for them, must not be shown.
func (p Policy) Hides(paths []string, text string) bool {
	return confine.HoldsKey(text) || slices.ContainsFunc(paths, func(path string) bool {
		present, _ := p.read(path)
		return p.protected(path) || confine.HoldsKey(present)
	})
}

// protected also knows the credentials that lie outside the workspace.
func (p Policy) protected(path string) bool {
	_, err := confine.Resolve(p.Home, p.Dir, path)
	if errors.Is(err, confine.ErrOutside) {
		_, err = confine.Resolve(p.Home, "/", p.absolute(path))
	}
	return errors.Is(err, confine.ErrProtected)
}

// read returns the text of one of the workspace's ordinary files. It reads no other, since
// the chat would then show what the agent may not be able to see.
func (p Policy) read(path string) (string, bool) {
	resolved, err := confine.Resolve(p.Home, p.Dir, path)
	if err != nil {
		return "", false
	}
	return readText(p.Dir, strings.TrimPrefix(resolved, p.Dir+"/"))
}

// readText follows no link out of dir, and does not wait for a pipe.
func readText(dir, name string) (string, bool) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", false
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", false
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxFile {
		return "", false
	}
	text, err := io.ReadAll(io.LimitReader(file, maxFile))
	if err != nil || !utf8.Valid(text) {
		return "", false
	}
	return string(text), true
}

func (p Policy) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return p.Dir + "/" + path // Join would cancel "link/.." before the link is followed.
}

// relative shortens a path inside the workspace. For one that a link leads out of it or
// to a protected file, it returns where that leads.
func (p Policy) relative(path string) string {
	if _, err := confine.Resolve(p.Home, p.Dir, path); err != nil {
		path = leadsTo(p.absolute(path))
	}
	return strings.TrimPrefix(path, p.Dir+"/")
}

// leadsTo is filepath.EvalSymlinks for an absolute path that need not exist yet.
func leadsTo(path string) string {
	const maxLinks = 40
	at, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(at, rest[0])
		target, err := os.Readlink(next)
		if rest = rest[1:]; err != nil || links == maxLinks {
			at = next
			continue
		}
		if links++; filepath.IsAbs(target) {
			at = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return at
}

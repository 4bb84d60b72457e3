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
	if all = p.changesFromDiffs(tool); len(all) == 0 && aboutFiles(tool) {
		all = p.changesFromInput(tool)
	}
	all = append(all, p.unstated(tool, all)...)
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

// changesFromDiffs shows a move as the edit of its source, which then goes, and a new file.
func (p Policy) changesFromDiffs(tool acp.Tool) (all []*agentpb.Change) {
	moves, secret := p.moves(tool), len(tool.Paths) > 1 && p.Hides(tool.Paths, "")
	for _, diff := range tool.Diffs {
		if i := slices.IndexFunc(moves, func(m move) bool { return m.to == diff.Path }); i >= 0 {
			if diff.Path = moves[i].from; diff.Passage() == diff.New {
				continue
			}
		}
		change := p.change(diff, tool)
		if secret && !p.holds(diff.Path, diff.Passage()) { // The passage may come from the protected file.
			change.Diff, change.Hidden = "", true
		}
		all = append(all, change)
	}
	for _, m := range moves {
		target := &agentpb.Change{Path: p.relative(m.to), Kind: agentpb.ChangeKind_CHANGE_KIND_OVERWRITE}
		if p.absent(m.to) {
			target.Kind = agentpb.ChangeKind_CHANGE_KIND_CREATE
		}
		all = append(all, &agentpb.Change{Path: p.relative(m.from), Kind: agentpb.ChangeKind_CHANGE_KIND_DELETE}, target)
	}
	return all
}

// unstated returns the files that an edit names with neither a diff nor input, each with its
// whole diff cut. Codex sends no diff of more than 1 MiB, not even that of a deletion.
func (p Policy) unstated(tool acp.Tool, stated []*agentpb.Change) (all []*agentpb.Change) {
	if !editsFiles(tool) || tool.Command != "" || len(tool.Arguments) > 0 {
		return nil
	}
	known := map[string]bool{}
	for _, change := range stated {
		known[leadsTo(p.absolute(change.GetPath()))] = true
	}
	for _, path := range tool.Paths {
		if !known[leadsTo(p.absolute(path))] {
			all = append(all, &agentpb.Change{Path: p.relative(path), Truncated: true})
		}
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

func replacesAll(tool acp.Tool) bool {
	all, _ := argument(tool, "replace_all", "replaceAll", "allow_multiple")
	return all == "true"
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
	before, after := diff.Passage(), diff.New
	present, known := p.read(diff.Path)
	switch {
	case diff.Deleted || tool.Kind == "delete":
		if change.Kind, after = agentpb.ChangeKind_CHANGE_KIND_DELETE, ""; known {
			before = present
		}
	case before != "":
		if n := strings.Count(present, before); n == 1 || n > 1 && replacesAll(tool) && n*len(after) <= maxDiff {
			before, after = present, strings.ReplaceAll(present, before, after)
		}
	case p.absent(diff.Path):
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

// holds reports whether a file that may be read has the passage, however its lines end.
func (p Policy) holds(path, passage string) bool {
	present, _ := p.read(path)
	return strings.Contains(strings.ReplaceAll(present+"\n", "\r\n", "\n"), strings.ReplaceAll(passage, "\r\n", "\n"))
}

func (p Policy) absent(path string) bool {
	_, err := os.Lstat(p.absolute(path))
	return errors.Is(err, os.ErrNotExist)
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

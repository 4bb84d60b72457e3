package changes

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/gittext"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/render"
	"github.com/chanfleet/chanfleet/worker/store"
)

const (
	// maxInline is the longest patch that goes as a message, where a file is possible.
	maxInline = 3 << 10
	// maxInlineAlone is the same where none is.
	maxInlineAlone = 12 << 10
	maxListed      = 30
	// uncommitted stands in place of a turn's ID.
	uncommitted = "all"
)

// diff takes "all" or a turn's ID, and then the number of one file. Each can be left out.
func (r *Reviewer) diff(_ context.Context, call command.Call) (command.Reply, error) {
	id, file := command.Word(strings.ToLower(call.Args))
	if _, err := strconv.Atoi(id); err == nil && file == "" {
		id, file = "", id
	}
	found, err := store.Query(r.env.DB, func(tx *store.Tx) (record, error) {
		if id == "" {
			return r.find(tx, latest, call.Conversation.Key)
		}
		return r.named(tx, call, id)
	})
	switch {
	case err != nil:
		return command.Reply{}, err
	case id == uncommitted:
		found.request.Conversation = call.Conversation
	case found.id == "" && id == "":
		return r.explainNone(call, call.T("No turn here has changed a file lately. `/diff all` shows all that is not committed.")), nil
	case found.id == "":
		return call.Say("No turn here has that ID, or its checkpoint has expired.")
	}
	return command.Reply{Then: func(ctx context.Context) (command.Reply, error) {
		changes, err := r.daemon.Diff(ctx, r.checkpoint(found.request.Conversation, found.id))
		switch {
		case err != nil:
			return command.Reply{}, err
		case changes.GetProblem() != agentpb.GitProblem_GIT_PROBLEM_NONE:
			return command.Reply{Text: gittext.Problem(call.Language, changes.GetProblem())}, nil
		case changes.GetTotalFiles() == 0:
			return call.Say("Everything is committed.")
		case file != "":
			return r.showFile(call, changes.GetFiles(), file)
		}
		return r.showAll(call, changes, found), nil
	}}, nil
}

func (r *Reviewer) showFile(call command.Call, files []*agentpb.FileChange, number string) (command.Reply, error) {
	n, err := strconv.Atoi(number)
	if err != nil || n < 1 || n > len(files) {
		return call.Say("Give the number of a file, from 1 to %d.", len(files))
	}
	reply := command.Reply{Text: describe(call, files[n-1])}
	r.addPatch(call, &reply, files[n-1].GetPatch())
	return reply, nil
}

func (r *Reviewer) showAll(call command.Call, changes *agentpb.Changes, found record) command.Reply {
	var list, patch strings.Builder
	for i, file := range changes.GetFiles() {
		if patch.WriteString(file.GetPatch()); i < maxListed || file.GetPatch() == "" && list.Len() < maxInline {
			fmt.Fprintf(&list, "\n%s. %s  ", render.Escape(strconv.Itoa(i+1)), describe(call, file))
		}
	}
	blocks := []string{gittext.Summary(call.Language, changes), strings.TrimSpace(list.String())}
	if changes.GetTruncated() {
		blocks = append(blocks, call.T("The diff is too large to show whole: its later files are left out."))
	}
	if changes.GetOverlapped() {
		blocks = append(blocks, overlapped(call))
	}
	var reply command.Reply
	again := "/diff " + uncommitted
	if found.id != "" {
		again, reply.Buttons = "/diff "+found.id, []chat.Button{r.undoButton(found.id)}
	}
	if found.undone {
		blocks, reply.Buttons[0] = append(blocks, call.T("This turn has been undone.")), r.redoButton(found.id)
	}
	if patch.Len() > maxInline && len(changes.GetFiles()) > 1 {
		blocks = append(blocks, call.T("%s shows one file, by its number.", render.Span(again+" N")))
	}
	reply.Text = strings.Join(blocks, "\n\n")
	r.addPatch(call, &reply, patch.String())
	return reply
}

func describe(call command.Call, file *agentpb.FileChange) string {
	path, lines := render.Span(file.GetPath()), gittext.Lines(file.GetAdded(), file.GetRemoved())
	if file.GetBinary() {
		lines = call.T("binary")
	}
	switch {
	case file.GetProtected():
		return call.T("%s (protected, so not shown)", path)
	case strings.HasSuffix(file.GetPath(), "/"):
		return call.T("%s (a repository of its own, so not shown)", path)
	case file.GetStatus() == agentpb.FileStatus_FILE_STATUS_NOT_SAVED:
		return call.T("%s (too large, not accessible, or moved in)", path)
	case file.GetStatus() == agentpb.FileStatus_FILE_STATUS_ADDED:
		return call.T("%s %s (new)", path, lines)
	case file.GetStatus() == agentpb.FileStatus_FILE_STATUS_DELETED:
		return call.T("%s %s (deleted)", path, lines)
	case file.GetAdded()+file.GetRemoved() == 0 && !file.GetBinary():
		return call.T("%s (mode changed)", path)
	}
	return path + " " + lines
}

// addPatch shows a short patch, and attaches a long one.
func (r *Reviewer) addPatch(call command.Call, reply *command.Reply, patch string) {
	if len(patch) > maxInline {
		if file, ok := r.outbox.TextFile("changes.diff", patch); ok {
			reply.Files = []chat.File{file}
			return
		}
	}
	shown := prompttext.FirstLines(patch, maxInlineAlone)
	if shown != patch {
		reply.Text += "\n\n" + call.T("I cannot send this diff as a file here, so this is only its beginning.")
	}
	if shown != "" {
		reply.Text += "\n\n" + render.Diff(shown)
	}
}

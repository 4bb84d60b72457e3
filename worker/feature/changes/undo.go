package changes

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/gittext"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/store"
)

// inOrder is how long a restore may hold up the channel's later messages, so that they find
// the files restored. Most take a hundredth of that.
const inOrder = time.Second

// restorer returns the handler of /undo or of /redo.
func (r *Reviewer) restorer(redo bool) command.Handler {
	return func(_ context.Context, call command.Call) (command.Reply, error) {
		found, err := r.choose(call, redo)
		switch {
		case err != nil:
			return command.Reply{}, err
		case found.id == "" && call.Args != "":
			return call.Say("No turn here has that ID, or its checkpoint has expired.")
		case found.id == "" && redo:
			return r.explainNone(call, call.T("There is nothing to redo.")), nil
		case found.id == "":
			return r.explainNone(call, call.T("There is nothing to undo.")), nil
		case !found.request.ControlledBy(turn.Caller(call)):
			return call.Say("Only its sender or an operator can undo or redo that turn.")
		case redo && !found.undone:
			return call.Say("That turn is not undone.")
		case !redo && found.undone:
			return command.Reply{Text: call.T("This turn has been undone."), Buttons: []chat.Button{r.redoButton(found.id)}}, nil
		}
		return r.promptly(func(ctx context.Context) (command.Reply, error) { return r.restore(ctx, call, found, redo) })
	}
}

// promptly waits for work, but leaves it to the background if it is slow.
func (r *Reviewer) promptly(work func(context.Context) (command.Reply, error)) (command.Reply, error) {
	var reply command.Reply
	var err error
	done := make(chan struct{})
	r.env.Routines.Go(func(ctx context.Context) {
		defer close(done)
		reply, err = work(ctx)
	})
	select {
	case <-done:
		return reply, err
	case <-time.After(inOrder):
	}
	return command.Reply{Then: func(ctx context.Context) (command.Reply, error) {
		select {
		case <-done:
			return reply, err
		case <-ctx.Done():
			return command.Reply{}, ctx.Err()
		}
	}}, nil
}

// choose remembers its choice. Run again after a crash, a bare /undo would take another turn.
func (r *Reviewer) choose(call command.Call, redo bool) (found record, err error) {
	err = r.env.DB.Write(func(tx *store.Tx) error {
		chosen, err := tx.State(r.env.Channel, call.Key)
		switch id := cmp.Or(call.Args, string(chosen)); {
		case err != nil:
		case id != "":
			found, err = r.named(tx, call, id)
		case redo:
			found, err = r.find(tx, lastUndone, call.Conversation.Key)
		default:
			found, err = r.find(tx, latestKept, call.Conversation.Key)
		}
		if err != nil || found.id == "" {
			return err
		}
		return tx.SetState(r.env.Channel, call.Key, []byte(found.id))
	})
	return found, err
}

func (r *Reviewer) restore(ctx context.Context, call command.Call, found record, redo bool) (command.Reply, error) {
	request := r.checkpoint(found.request.Conversation, found.id)
	request.Redo = redo
	restored, err := r.daemon.Restore(ctx, request)
	if err != nil {
		return command.Reply{}, err
	}
	if problem := restored.GetProblem(); problem != agentpb.GitProblem_GIT_PROBLEM_NONE {
		return call.Say("Nothing was changed. %s", gittext.Problem(call.Language, problem))
	}
	reply := command.Reply{Text: report(call, restored, redo)}
	if len(restored.GetRestored()) == 0 {
		return reply, nil
	}
	undone := r.env.DB.NextID()
	if reply.Buttons = []chat.Button{r.redoButton(found.id)}; redo {
		undone, reply.Buttons[0] = 0, r.undoButton(found.id)
	}
	return reply, r.env.WriteRetrying(func(tx *store.Tx) error {
		tx.OnCommit(func() { r.untold.Store(found.request.Conversation.Key, true) })
		return tx.Exec("UPDATE changes SET undone = ?, note = ? WHERE channel = ? AND id = ?", undone, note(restored, redo), r.env.Channel, found.id)
	})
}

func report(call command.Call, restored *agentpb.Restored, redo bool) string {
	var lines []string
	switch done := gittext.Paths(call.Language, restored.GetRestored()); {
	case done == "":
		lines = append(lines, call.T("Nothing was changed."))
	case redo:
		lines = append(lines, call.T("Redone: %s.", done))
	default:
		lines = append(lines, call.T("Undone: %s. /redo reverses this.", done))
	}
	if paths := restored.GetEdited(); len(paths) > 0 {
		lines = append(lines, call.T("Left alone, since edited later: %s.", gittext.Paths(call.Language, paths)))
	}
	if paths := restored.GetFailed(); len(paths) > 0 {
		lines = append(lines, call.T("Not restored, since too large, not accessible, or moved in from a place without checkpoints: %s.", gittext.Paths(call.Language, paths)))
	}
	if restored.GetOverlapped() {
		lines = append(lines, overlapped(call))
	}
	if restored.GetCommitted() && !redo {
		lines = append(lines, call.T("That turn made commits, moved the branch or removed `.git`. That stays: only files are restored."))
	}
	return strings.Join(lines, "\n\n")
}

func overlapped(call command.Call) string {
	return call.T("Another turn overlapped with that one in the same folder, so some of these changes may be its work.")
}

// note is for the agent, which would otherwise take the files to be as it left them.
func note(restored *agentpb.Restored, redo bool) string {
	const maxNamed, maxPath = 30, 200
	paths := restored.GetRestored()
	var named []string
	for _, path := range paths[:min(len(paths), maxNamed)] {
		named = append(named, prompttext.Line(path, maxPath))
	}
	if len(paths) > maxNamed {
		named = append(named, fmt.Sprintf("and %d more", len(paths)-maxNamed))
	}
	format := "[The user has undone an earlier turn of yours. These files are as they were before it: %s. Read them again before you rely on them.]"
	if redo {
		format = "[The user has reversed an undo. These files are again as your turn left them: %s.]"
	}
	return fmt.Sprintf(format, strings.Join(named, ", "))
}

package practice

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"time"

	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/acp/server"
)

const (
	// stepTime lets a preview show each step.
	stepTime  = 700 * time.Millisecond
	buildTime = 5 * time.Second

	testCommand = "go test ./checkout"
	plan        = "## Fix the rounding in the checkout\n\n1. Round the **total**, and not each item.\n" +
		"2. Do the same for the tax and the refund.\n3. Run `" + testCommand + "` after each change."
)

var errRefused = errors.New("the request was refused")

// ask has a tool call approved, and pretends to make it.
func ask(ctx context.Context, s server.Session, tool server.Tool) error {
	tool.ID = rand.Text()
	s.Begin(tool)
	choice, err := s.Ask(ctx, tool,
		acp.Option{ID: "allow", Name: "Allow", Kind: acp.AllowOnce},
		acp.Option{ID: "deny", Name: "Deny", Kind: acp.RejectOnce})
	if err == nil && !choice.Allows() {
		err = errRefused
	}
	if err == nil && !routines.Sleep(ctx, stepTime) {
		err = ctx.Err()
	}
	s.Finish(tool.ID, err == nil)
	return err
}

// conclude says how a scene ended.
func conclude(ctx context.Context, s server.Session, err error, done string) error {
	switch {
	case errors.Is(err, errRefused):
		return stream(ctx, s, "You said no, so I have stopped there. A real agent would get any reason that you typed.", wordDelay)
	case err != nil:
		return err
	}
	return stream(ctx, s, done, wordDelay)
}

func edit(dir, name string) server.Tool {
	path := filepath.Join(dir, "checkout", name+".go")
	source := func(add, result string) string {
		return "func " + name + "(items []Item) float64 {\n\tsum := 0.0\n\tfor _, item := range items {\n\t\tsum += " + add + "\n\t}\n\treturn " + result + "\n}\n"
	}
	return server.Tool{
		Title: "Edit " + name + ".go", Kind: "edit", Locations: []server.Location{{Path: path}},
		Content: []server.Diff{{Type: "diff", Path: path, Old: source("round(item.Price)", "sum"), New: source("item.Price", "round(sum)")}},
	}
}

func proposal() server.Tool {
	return server.Tool{Title: "Approve the plan", Kind: "switch_mode", Input: server.Input{Plan: plan}}
}

func showEdit(ctx context.Context, s server.Session, dir string) error {
	return conclude(ctx, s, ask(ctx, s, edit(dir, "total")), "A real agent would have made that edit now. You can also answer by typing yes or no.")
}

func showPlan(ctx context.Context, s server.Session) error {
	return conclude(ctx, s, ask(ctx, s, proposal()), "The plan is approved, and a real agent would begin. Send `fix` to see that.")
}

func showQuestion(ctx context.Context, s server.Session) error {
	choice, err := s.Choose(ctx, "Which database should the service use?", "Postgres", "SQLite")
	if err == nil && choice == "" {
		err = errRefused
	}
	return conclude(ctx, s, err, choice+" it is. A real agent asks like this when it needs your decision.")
}

// fix makes three edits and runs one command three times, so that grants can spare taps.
func fix(ctx context.Context, s server.Session, dir string) error {
	names := []string{"total", "tax", "refund"}
	todos := make([]server.Todo, len(names))
	for i, name := range names {
		todos[i] = server.Todo{Content: "Fix the rounding of the " + name, Priority: "medium", Status: "pending"}
	}
	err := ask(ctx, s, proposal())
	for i := 0; i < len(names) && err == nil; i++ {
		todos[i].Status = "in_progress"
		s.Todos(todos)
		s.Say("The " + names[i] + " rounds each item, so I will change that.\n\n")
		if err = ask(ctx, s, edit(dir, names[i])); err == nil {
			err = ask(ctx, s, server.Tool{Title: testCommand, Kind: "execute", Input: server.Input{Command: testCommand}})
		}
		todos[i].Status = "completed"
	}
	return conclude(ctx, s, err, "That is how a fix goes. What I said along the way is set apart above, "+
		"and `/grants` lists what you have allowed for good. No file has changed.")
}

func speakLater(ctx context.Context, s server.Session) {
	if routines.Sleep(ctx, buildTime) {
		s.Say("The pretend build has passed. You did not ask: an agent can speak up when its background work ends.")
	}
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chanfleet/chanfleet/internal/cli/remote"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/internal/cli/standalone"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/workspace/agent/launch"
)

func statusCommand(s *screen.Screen) *cobra.Command {
	return remoteCommand(s, &cobra.Command{
		Use: "status", Short: "Show how each running channel is doing",
		Example: `  channel status
  channel status --json
  channel status --daemon-url https://bots.example.com:4170`,
		Args: takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
	}, status)
}

func status(ctx context.Context, c *call, _ []string) error {
	daemon, err := c.daemon(remote.LeaseFirst)
	if errors.Is(err, remote.ErrNoDaemon) {
		return localStatus(ctx, c)
	} else if err != nil {
		return err
	}
	state, err := daemon.State(ctx)
	if err != nil {
		return err
	}
	return c.print(state, func() {
		c.Say("serve is running at %s.", c.address.URL)
		if len(state.Workers) == 0 {
			c.Say("It runs no channel: select some with `channel set`.")
		}
		showState(c.Screen, state)
		report, _ := daemon.Status(ctx) // It only adds to what is shown.
		showSandbox(c.Screen, report.SandboxProblem)
		for _, issue := range report.Issues {
			switch issue.Code {
			case api.IssueAgentProblem:
				c.Explain("Agent: ", issue.Message)
			case api.IssueRestart:
				c.Explain("Version: ", issue.Message)
			}
		}
	})
}

func localStatus(ctx context.Context, c *call) error {
	setup, err := open(c.Screen, "")
	if err != nil {
		return err
	}
	state, heading := api.State{Transition: api.Idle}, "Nothing is running: start `serve`, or `channel start`."
	if setup.Standalone() {
		heading = fmt.Sprintf("`channel start` is running (pid %d).", setup.Service.PID)
		if state, err = standalone.State(ctx, setup); err != nil {
			return err
		}
	}
	for _, warning := range setup.Settings.Warnings() {
		state.SettingsProblems = append(state.SettingsProblems, api.SettingsProblem{Message: warning})
	}
	if files := setup.Settings.Waiting(); len(files) > 0 {
		state.WaitingEdits = []api.WaitingEdit{{Files: files}}
	}
	return c.print(state, func() {
		c.Say("%s", heading)
		if setup.Settings.Sandboxed() {
			defer showSandbox(c.Screen, launch.SandboxNotice())
		}
		showState(c.Screen, state)
	})
}

func showState(s *screen.Screen, state api.State) {
	// The error comes last, since it alone can be long.
	rows := [][]string{{"WORKSPACE", "CHANNEL", "STATE", "RESTARTS", "QUEUE", "LAST ERROR"}}
	for _, w := range state.Workers {
		for _, name := range w.RequestedChannels {
			var own api.Adapter
			if i := slices.IndexFunc(w.Adapters, func(a api.Adapter) bool { return a.Name == name }); i >= 0 {
				own = w.Adapters[i]
			}
			phase := string(w.State)
			if w.State == api.WorkerRunning {
				phase = cmp.Or(string(own.State), phase)
			}
			rows = append(rows, []string{w.WorkspaceCwd, name, phase, strconv.Itoa(w.RestartCount), queueText(own.Queue), cmp.Or(own.Error, w.Error)})
		}
	}
	if len(rows) > 1 {
		s.Table(rows)
	}
	for _, w := range state.Workers {
		if w.StoreIncident != "" {
			s.Explain("Store: ", w.StoreIncident)
		}
	}
	if state.Transition != api.Idle {
		s.Say("A change is under way: %s.", strings.ReplaceAll(string(state.Transition), "_", " "))
	}
	for _, problem := range state.SettingsProblems {
		s.Explain("Settings: ", problem.Message)
	}
	for _, edit := range state.WaitingEdits {
		s.Say("Waiting: %s changed while a turn ran. Check the edit, then run `channel reload`.", strings.Join(edit.Files, " and "))
	}
}

func queueText(q *api.Queue) string {
	if q == nil {
		return ""
	}
	var parts []string
	add := func(count int, what string) {
		if count > 0 {
			parts = append(parts, strconv.Itoa(count)+" "+what)
		}
	}
	add(q.Running, "running")
	add(q.Queued, "queued")
	add(q.Outbox-q.Held, "sending")
	add(q.Held, "held")
	return cmp.Or(strings.Join(parts, ", "), "idle")
}

func showSandbox(s *screen.Screen, problem string) {
	if problem != "" {
		s.Explain("Sandbox: ", problem)
	}
}

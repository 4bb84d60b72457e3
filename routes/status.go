package routes

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/internal/version"
	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/internal/body"
	"github.com/chanfleet/chanfleet/routes/internal/sse"
	"github.com/chanfleet/chanfleet/workspace/agent"
	"github.com/chanfleet/chanfleet/workspace/agent/launch"
)

// daemon serves what the daemon says about itself.
type daemon struct {
	fleet    *manager.Manager
	agents   *agent.Runtime
	secrets  *redact.Set
	restarts restarts
	web      bool
	started  time.Time
}

func (d daemon) mount(r router) {
	r.handle("GET /capabilities", d.capabilities)
	r.handle("GET /daemon/status", d.status)
}

func (daemon) health(w http.ResponseWriter, _ *http.Request) error {
	return reply(w, http.StatusOK, api.Health{Status: "ok"})
}

// ready holds while any worker may serve: one that fails must not cut off the
// webhooks of the others.
func (d daemon) ready(w http.ResponseWriter, _ *http.Request) error {
	workers := d.fleet.State().Workers
	allFailed := len(workers) > 0 && !slices.ContainsFunc(workers, func(w api.Worker) bool { return w.State != api.WorkerFailed })
	if !routines.Closed(d.fleet.Booted()) || routines.Closed(d.fleet.Draining()) || allFailed {
		return reply(w, http.StatusServiceUnavailable, api.Health{Status: "not_ready"})
	}
	return reply(w, http.StatusOK, api.Health{Status: "ready"})
}

func (d daemon) capabilities(w http.ResponseWriter, _ *http.Request) error {
	features := []string{
		"health", "capabilities", "daemon_status", "daemon_restart",
		"channel_control", "channel_management", "channel_delivery", "workspace_channel_observed_contacts",
		"channel_list", "channel_outbox", "channel_turns", "channel_lifecycle_events", "channel_state_events",
		"session_create", "session_load", "session_prompt", "session_cancel", "session_events", "session_close",
		"session_permission_vote", "session_scope_override", "permission_vote", "non_blocking_prompt",
	}
	if d.fleet.State().Enabled {
		features = append(features, "channel_reload")
	}
	if d.web {
		features = append(features, "web_console")
	}
	var workspaces []api.Workspace
	for _, one := range d.fleet.Snapshot().Workspaces() {
		workspaces = append(workspaces, api.Workspace{ID: one.ID, Cwd: one.Root, Primary: one.Primary, Trusted: one.Trusted})
	}
	return reply(w, http.StatusOK, api.Capabilities{
		V: 1, Version: version.String(), Mode: "http-bridge", Transports: []string{"rest"},
		ProtocolVersions: api.ProtocolVersions{Current: "v1", Supported: []string{"v1"}},
		Features:         features, WorkspaceCwd: workspaces[0].Cwd, Workspaces: workspaces,
		Limits: api.Limits{
			MaxBodyBytes: body.MaxBytes, MaxPromptBytes: maxPromptBytes, MaxUploadBytes: maxUploadBytes,
			MaxJSONDepth: body.MaxDepth, MaxEventStreams: sse.MaxReaders,
		},
	})
}

func (d daemon) status(w http.ResponseWriter, r *http.Request) error {
	state := stateWithQueues(r.Context(), d.fleet)
	status := api.Status{
		V: 1, Status: api.SeverityOK, Issues: append(fleetIssues(state), d.restarts.issues(r.Context())...),
		Daemon:  api.Process{PID: os.Getpid(), Version: version.String(), UptimeMs: time.Since(d.started).Milliseconds()},
		Runtime: api.Runtime{ChannelWorker: api.Worker{State: api.WorkerDisabled}},
	}
	if d.fleet.Snapshot().Sandboxed() {
		status.SandboxProblem = launch.SandboxNotice()
	}
	for _, problem := range d.agents.Problems() {
		status.Issues = append(status.Issues, warning(api.IssueAgentProblem, "agents", "the agent in %s is not working: %s", problem.Root, problem.Message))
	}
	for i, issue := range status.Issues {
		status.Issues[i].Message = d.secrets.Bounded(issue.Message, maxMessage)
		if status.Status != api.SeverityError {
			status.Status = issue.Severity
		}
	}
	for _, worker := range state.Workers {
		if worker.Primary {
			worker.WorkspaceID, worker.WorkspaceCwd = "", ""
			status.Runtime.ChannelWorker = worker
		}
	}
	if len(d.fleet.Snapshot().Workspaces()) > 1 {
		status.Runtime.ChannelWorkers = append(api.List[api.Worker]{}, state.Workers...)
	}
	return reply(w, http.StatusOK, status)
}

func warning(code api.IssueCode, section, format string, args ...any) api.Issue {
	return api.Issue{Code: code, Severity: api.SeverityWarning, Section: section, Message: fmt.Sprintf(format, args...)}
}

func fleetIssues(state api.State) []api.Issue {
	var issues []api.Issue
	for _, worker := range state.Workers {
		issues = append(issues, workerIssues(worker)...)
	}
	for _, problem := range state.SettingsProblems {
		issues = append(issues, warning(api.IssueSettingsProblem, "settings", "saved settings are not in use: %s", problem.Message))
	}
	for _, edit := range state.WaitingEdits {
		issues = append(issues, warning(api.IssueWaitingEdit, "settings",
			"%s changed while an agent worked there; check the change, then run `channel reload`",
			cmp.Or(strings.Join(edit.Files, " and "), "the settings of "+edit.WorkspaceCwd)))
	}
	return issues
}

func workerIssues(worker api.Worker) []api.Issue {
	const section = "runtime.channelWorker"
	cause := cmp.Or(worker.Error, "it exited")
	switch worker.State {
	case api.WorkerExited:
		return []api.Issue{warning(api.IssueWorkerExited, section, "the worker in %s is being restarted: %s", worker.WorkspaceCwd, cause)}
	case api.WorkerFailed:
		issue := warning(api.IssueWorkerExited, section, "the worker in %s is down: %s", worker.WorkspaceCwd, cause)
		issue.Severity = api.SeverityError
		return []api.Issue{issue}
	}
	var issues []api.Issue
	if worker.StoreIncident != "" {
		issues = append(issues, warning(api.IssueStoreIncident, section, "%s", worker.StoreIncident))
	}
	for _, adapter := range worker.Adapters {
		if adapter.State == api.AdapterError {
			issues = append(issues, warning(api.IssuePartialConnect, section,
				"channel %q is not connected: %s; see `channel doctor`", adapter.Name, adapter.Error))
		}
		if adapter.Queue != nil && adapter.Queue.Held > 0 {
			issues = append(issues, warning(api.IssueHeldReplies, section,
				"channel %q has replies that are held back (%d); see `channel outbox`", adapter.Name, adapter.Queue.Held))
		}
	}
	return issues
}

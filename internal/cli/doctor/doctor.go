// Package doctor checks all that stands between a message and its answer, and names
// the remedy for each fault. It takes no message, and leaves running bots alone.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/chanfleet/chanfleet/internal/cli/local"
	"github.com/chanfleet/chanfleet/internal/cli/remote"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/internal/cli/standalone"
	"github.com/chanfleet/chanfleet/internal/program"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/client"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/store"
)

// answerTime bounds each question to another process.
const answerTime = 10 * time.Second

// Finding is the result of one check.
type Finding struct {
	Severity api.Severity `json:"severity"`
	// Channel is empty for a check that concerns them all.
	Channel string `json:"channel,omitempty"`
	Check   string `json:"check"`
	Message string `json:"message"`
}

// Config says what to examine.
type Config struct {
	Setup *local.Setup
	// Only limits the channels' checks to the one of this name.
	Only string
	// Token is for the home's daemon, if that does not use the home's.
	Token   string
	Secrets *redact.Set
	Report  func(Finding)
}

type exam struct {
	Config
	// live is the service's state; zero if it did not answer.
	live api.State
	// daemon is set if serve has answered.
	daemon *client.Client
	// agents holds the verdict on each agent that was tried.
	agents map[string]Finding
}

// Run reports each finding as it is made.
func Run(ctx context.Context, c Config) {
	e := &exam{Config: c, agents: map[string]Finding{}}
	e.settings()
	e.programs(ctx)
	e.service(ctx)
	e.stores()
	e.channels(ctx)
}

func finding(severity api.Severity, check, format string, args ...any) Finding {
	return Finding{Severity: severity, Check: check, Message: fmt.Sprintf(format, args...)}
}

func ok(check, format string, args ...any) Finding {
	return finding(api.SeverityOK, check, format, args...)
}

func warning(check, format string, args ...any) Finding {
	return finding(api.SeverityWarning, check, format, args...)
}

func fault(check, format string, args ...any) Finding {
	return finding(api.SeverityError, check, format, args...)
}

func (e *exam) settings() {
	h, snapshot := e.Setup.Home, e.Setup.Settings
	if info, err := os.Stat(h.Dir); err == nil && info.Mode().Perm()&0o077 != 0 {
		e.Report(warning("home", "other users can look into %s: run `chmod 700 %[1]s`", h.Dir))
	} else {
		e.Report(ok("home", "%s", h.Dir))
	}
	_, broken := e.Setup.Registry.UserEditor().View()
	if broken != nil {
		e.Report(fault("settings", "%v", broken))
	}
	for _, text := range snapshot.Warnings() {
		if broken == nil || text != broken.Error() {
			e.Report(warning("settings", "%s", text))
		}
	}
	for _, file := range snapshot.Waiting() {
		e.Report(warning("settings", "%s changed while a turn ran, and is not in force: check it, then run `channel reload`", file))
	}
	if _, err := snapshot.Find(""); err != nil {
		for _, dir := range []string{".chanfleet", ".qwen"} {
			if file := filepath.Join(snapshot.Primary().Root, dir, "settings.json"); exists(file) && filepath.Dir(file) != h.Dir && filepath.Dir(file) != h.Qwen {
				e.Report(warning("trust", "%s is not read: %v", file, err))
			}
		}
	}
	e.startup()
	if len(snapshot.Names()) == 0 && broken == nil && e.Setup.Service == nil {
		e.Report(fault("settings", "no channel is configured: run `channel add`"))
	}
}

func (e *exam) startup() {
	snapshot := e.Setup.Settings
	if _, err := snapshot.Agent(""); err != nil {
		return // It is untrusted or broken, which is reported elsewhere.
	}
	_, skipped := snapshot.Startup()
	for _, problem := range skipped {
		e.Report(fault("settings", "%v", problem))
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (e *exam) programs(ctx context.Context) {
	serve, err := program.Find()
	if err == nil {
		serve, err = filepath.EvalSymlinks(serve)
	}
	if err != nil {
		e.Report(warning("programs", "only `channel start` works, because %v", err))
		return
	}
	own, errOwn := program.Version(ctx, serve)
	workers, errWorker := program.Version(ctx, filepath.Join(filepath.Dir(serve), program.Worker))
	switch {
	case errOwn != nil:
		e.Report(fault("programs", "%s does not run (%v): %s", serve, errOwn, program.Reinstall))
	case errWorker != nil:
		e.Report(fault("programs", "there is no working channel-worker beside %s: %s", serve, program.Reinstall))
	case own != workers:
		e.Report(fault("programs", "%s is %s, but its channel-worker is %s: %s", serve, own, workers, program.Reinstall))
	default:
		e.Report(ok("programs", "serve and channel-worker %s in %s", own, filepath.Dir(serve)))
	}
}

func (e *exam) service(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	holder := e.Setup.Service
	var err error
	if e.Setup.Standalone() {
		e.live, err = standalone.State(ctx, e.Setup)
	} else {
		e.live, err = e.askDaemon(ctx)
	}
	switch {
	case holder == nil && errors.Is(err, remote.ErrNoDaemon):
		e.Report(warning("lease", "free, so no bot answers now: run `channel service install`, `serve` or `channel start`"))
	case err != nil:
		e.Report(fault("lease", "the running service cannot be asked: %v", err))
	case holder == nil:
		e.Report(warning("lease", "free: serve is up but runs no channel; select some with `channel set`"))
	case e.Setup.Standalone():
		e.Report(ok("lease", "held by `channel start` (pid %d)", holder.PID))
	default:
		e.Report(ok("lease", "held by serve (pid %d) at %s", holder.PID, holder.URL))
	}
	for _, problem := range e.live.SettingsProblems {
		e.Report(fault("settings", "serve has not applied them: %s", problem.Message))
	}
}

func (e *exam) askDaemon(ctx context.Context) (api.State, error) {
	daemon, err := remote.Own(e.Token)
	if err != nil {
		return api.State{}, err
	}
	state, err := daemon.State(ctx)
	if err != nil {
		return state, err
	}
	e.daemon = daemon
	status, err := daemon.Status(ctx)
	for _, issue := range status.Issues {
		if issue.Code == api.IssueRestart {
			e.Report(warning("programs", "%s", issue.Message))
		}
	}
	return state, err
}

// owner says what is amiss with the workspace of the store in dir, if anything is.
func (e *exam) owner(dir string, roots []string) {
	i := slices.IndexFunc(roots, func(root string) bool { return e.Setup.Home.State(root) == dir })
	switch {
	case i < 0:
		e.Report(warning("store", "%s belongs to a folder that no setting names; if you have moved that folder, run `channel move OLD NEW`", dir))
	case !exists(roots[i]):
		e.Report(warning("store", "the workspace %s is gone, so its notes, schedules, tasks and pairings are not in use\nFollow it with `%s NEW`, or delete %s",
			roots[i], screen.Command("channel", "move", roots[i]), dir))
	}
}

func (e *exam) stores() {
	dirs, err := local.States(e.Setup.Home)
	roots, errRoots := local.Roots(e.Setup.Home)
	if err = cmp.Or(err, errRoots); err != nil {
		e.Report(fault("store", "%v", err))
	}
	for _, w := range e.Setup.Settings.Workspaces() {
		roots = append(roots, w.Root)
	}
	for _, dir := range dirs {
		e.owner(dir, roots)
		var replies []*workerpb.Reply
		err := local.WithStore(dir, store.ReadOnly, func(db *store.DB) (err error) {
			if err = db.Check(); err == nil {
				replies, err = store.Query(db, outbox.List)
			}
			return err
		})
		switch file := filepath.Join(dir, store.FileName); {
		case err != nil:
			e.Report(fault("store", "%v", err))
		case len(replies) > 0:
			e.Report(warning("store", "%s has undelivered replies (%d): see `channel outbox`", file, len(replies)))
		default:
			e.Report(ok("store", "%s is sound", file))
		}
	}
}

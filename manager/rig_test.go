package manager_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/manager/fleetstate"
	"github.com/chanfleet/chanfleet/supervisor"
	"github.com/chanfleet/chanfleet/workspace"
)

const revoked = "9:revoked-secret"

type object = map[string]any

// failer is what testing.T and rapid.T have in common.
type failer interface {
	Helper()
	Fatalf(string, ...any)
}

// rig is a Manager on real settings files, in a world of fake workers. The
// channels a, a2 and bad belong to the first workspace, b and c to the others.
type rig struct {
	*manager.Manager
	t        failer
	ctx      context.Context
	world    *world
	roots    []string
	settings object
	config   manager.Config
	log      strings.Builder // to be read while the manager is at rest
	// shutDown ends Run, and returns its error.
	shutDown func() error
}

func newRig(t failer, dir string) *rig {
	dir, _ = filepath.EvalSymlinks(dir)
	r := &rig{t: t, ctx: context.Background(), world: &world{home: home.Home{Dir: filepath.Join(dir, "home")}}}
	for _, name := range []string{"ws0", "ws1", "ws2"} {
		r.roots = append(r.roots, filepath.Join(dir, name))
		r.write(filepath.Join(dir, name, "README"), "")
	}
	channels := object{}
	for name, owner := range map[string]int{"a": 0, "a2": 0, "bad": 0, "b": 1, "c": 2} {
		channels[name] = object{"type": "telegram", "token": "1:secret-of-" + name, "cwd": r.roots[owner]}
	}
	r.settings = object{"channels": channels, "trustedFolders": r.roots}
	r.edit("bad", "token", revoked)
	registry, err := workspace.NewRegistry(workspace.Options{Home: r.world.home, Folders: r.roots, Environ: []string{}})
	r.must(err)
	r.config = manager.Config{
		Home: r.world.home, Registry: registry, Agents: r.world, NewWorker: r.world.newWorker, Secrets: new(redact.Set),
		Restart: supervisor.DefaultPolicy(), Timeouts: manager.DefaultTimeouts(), Log: slog.New(slog.NewTextHandler(&r.log, nil)),
	}
	return r
}

// scenario runs on fake time, and then checks the rules that always hold.
func scenario(t *testing.T, play func(*testing.T, *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, t.TempDir())
		defer r.finish()
		play(t, r)
	})
}

func (r *rig) finish() {
	r.world.with(func() { r.world.hideExits = false })
	if r.shutDown != nil {
		_ = r.shutDown() // Tests that care have called it already.
	}
	if len(r.world.breaches) > 0 || len(r.world.workers()) > 0 {
		r.t.Fatalf("%d workers are left; breaches: %q", len(r.world.workers()), r.world.breaches)
	}
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%v", err)
	}
}

func (r *rig) write(file, text string) {
	r.must(errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file+".new", []byte(text), 0o600), os.Rename(file+".new", file)))
}

func (r *rig) save() {
	data, err := json.Marshal(r.settings)
	r.must(err)
	r.write(r.world.home.Settings(), string(data))
}

func (r *rig) edit(channel, key string, value any) {
	r.settings["channels"].(object)[channel].(object)[key] = value
	r.save()
}

// run starts the manager, with an explicit selection if there are names.
func (r *rig) run(names ...string) {
	if len(names) > 0 {
		r.config.Selection = new(selection(names...))
	}
	r.Manager = manager.New(r.config)
	ctx, cancel := context.WithCancel(r.ctx)
	ended := make(chan error, 1)
	go func() { ended <- r.Run(ctx) }()
	r.shutDown = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
}

func (r *rig) boot(names ...string) {
	r.run(names...)
	synctest.Wait()
}

func selection(names ...string) fleetstate.Selection {
	return fleetstate.Selection{Mode: fleetstate.SelectNames, Names: names}
}

func (r *rig) set(names ...string) fleetstate.SetResult {
	r.t.Helper()
	result, err := r.Set(r.ctx, selection(names...))
	r.must(err)
	return result
}

func (r *rig) refused(err error, code manager.Reason) manager.Error {
	r.t.Helper()
	refusal, ok := errors.AsType[*manager.Error](err)
	if !ok || refusal.Reason != code {
		r.t.Fatalf("got %#v, want %v", err, code)
	}
	return *refusal
}

func (r *rig) setFails(code manager.Reason, names ...string) manager.Error {
	r.t.Helper()
	_, err := r.Set(r.ctx, selection(names...))
	return r.refused(err, code)
}

// workerOf returns the live process that has a channel, or nil.
func (r *rig) workerOf(channel string) *worker {
	for _, w := range r.world.workers() {
		if slices.Contains(names(w.spec.Channels), channel) {
			return w
		}
	}
	return nil
}

// expect checks which channels have a live process, and that the lease goes with them.
func (r *rig) expect(channels ...string) {
	r.t.Helper()
	var live []string
	for _, w := range r.world.workers() {
		live = append(live, names(w.spec.Channels)...)
	}
	if !slices.Equal(slices.Sorted(slices.Values(live)), slices.Sorted(slices.Values(channels))) || r.world.leased() != (len(live) > 0) {
		r.t.Fatalf("%q run and the lease is held: %v; want %q", live, r.world.leased(), channels)
	}
}

func (r *rig) crash(channel string) {
	r.workerOf(channel).die()
	synctest.Wait()
}

// holdStarts makes each start wait for a value from the returned channel.
func (r *rig) holdStarts() chan<- struct{} {
	gate := make(chan struct{})
	r.world.with(func() { r.world.gate = gate })
	return gate
}

// queue starts a call, and returns once it has ended or waits.
func queue(call func() error) <-chan error {
	ended := make(chan error, 1)
	go func() { ended <- call() }()
	synctest.Wait()
	return ended
}

func (r *rig) queueSet(names ...string) <-chan error {
	return queue(func() error {
		_, err := r.Set(r.ctx, selection(names...))
		return err
	})
}

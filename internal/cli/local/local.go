// Package local is this machine's Chanfleet as a command sees it: the settings, the
// service that holds the lease, and the stores. Unlike serve, a command is not told
// which workspaces there are, so it takes all that the home knows of.
package local

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/lease"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/workspace"
	"github.com/chanfleet/chanfleet/workspace/agent"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
	"github.com/chanfleet/chanfleet/workspace/settings"
)

// Options says which workspaces to read.
type Options struct {
	// Folders come first; none means the current one.
	Folders []string
	// Only leaves out the other workspaces that the home knows of.
	Only bool
	// Trust trusts Folders for this run, and implies Only.
	Trust bool
	// Secrets is given every secret in the settings.
	Secrets *redact.Set
	Log     *slog.Logger
}

// Setup is the settings and the service at one moment.
type Setup struct {
	Home     home.Home
	Registry *workspace.Registry
	Settings *workspace.Snapshot
	// Service holds the lease. It is nil if no channel runs.
	Service *lease.Record

	secrets *redact.Set
}

// Open reads the settings. It changes nothing.
func Open(o Options) (*Setup, error) {
	h, err := home.Locate()
	if err != nil {
		return nil, err
	}
	s := &Setup{Home: h, secrets: o.Secrets}
	holder, held, err := lease.Inspect(h)
	if err != nil {
		return nil, fmt.Errorf("read the lease: %w; check who owns %s", err, h.Channels())
	} else if held {
		s.Service = &holder
	}
	folders := slices.Clone(o.Folders)
	if len(folders) == 0 {
		folders = []string{"."}
	}
	if !o.Only && !o.Trust {
		folders = append(folders, s.knownFolders()...)
	}
	s.Registry, err = workspace.NewRegistry(workspace.Options{Home: h, Folders: folders, Trust: o.Trust, Token: Token(h), Log: o.Log})
	if err != nil {
		return nil, err
	}
	s.Settings = s.Registry.Load()
	o.Secrets.Add(s.Settings.Secrets()...)
	return s, nil
}

// Token returns the daemon's generated token, or "".
func Token(h home.Home) string {
	saved, _ := os.ReadFile(h.Token()) // A daemon that was given its token saves none.
	return strings.TrimSpace(string(saved))
}

// UserScope returns the settings that hold in every workspace, with Chanfleet's
// own file last. Their faults show in a Snapshot.
func UserScope(h home.Home) settings.Scope {
	private, _ := settings.ParseEnv(settings.Read(h.Secrets()))

	return settings.Scope{Home: h, Variables: settings.Variables{private, workspace.SplitEnv(os.Environ())}, Files: []*settings.File{
		settings.Parse(settings.Read(filepath.Join(h.Qwen, "settings.json")), settings.Qwen),
		settings.Parse(settings.Read(h.Settings()), settings.User),
	}}
}

// namedFolders lists those that the user's settings trust or give a channel.
func namedFolders(h home.Home) []string {
	scope := UserScope(h)
	folders, _ := scope.Files[len(scope.Files)-1].TrustedFolders(scope.Variables) // A faulty entry names none.
	for _, entry := range scope.Entries() {
		folders = append(folders, scope.Cwd(entry))
	}
	return folders
}

// knownFolders lists those that are trusted, own a user-level channel, or run one.
func (s *Setup) knownFolders() []string {
	folders := namedFolders(s.Home)
	for _, worker := range s.workers() {
		folders = append(folders, worker.WorkspaceCwd)
	}
	return slices.DeleteFunc(folders, func(folder string) bool {
		_, err := workspace.Canonical(folder)
		return err != nil || !filepath.IsAbs(settings.ExpandHome(folder))
	})
}

func (s *Setup) workers() []lease.Worker {
	if s.Service == nil {
		return nil
	}
	return s.Service.Workers
}

// Standalone reports whether `channel start` holds the lease.
func (s *Setup) Standalone() bool { return s.Service != nil && s.Service.Owner == lease.Channel }

// Runs reports whether the service has the channel.
func (s *Setup) Runs(ch workspace.Channel) bool {
	return slices.ContainsFunc(s.workers(), func(w lease.Worker) bool {
		return w.WorkspaceCwd == ch.Owner.Root && slices.Contains(w.Channels, ch.Name)
	})
}

// Channels lists each entry once, valid or not. One that any workspace could own
// is given to the likeliest.
func (s *Setup) Channels() []workspace.Channel {
	var channels []workspace.Channel
	for _, ch := range s.Settings.Channels() {
		i := slices.IndexFunc(channels, func(other workspace.Channel) bool { return other.Name == ch.Name && other.File == ch.File })
		if i < 0 {
			channels = append(channels, ch)
		} else if s.likelihood(ch) > s.likelihood(channels[i]) {
			channels[i] = ch
		}
	}
	return channels
}

func (s *Setup) likelihood(ch workspace.Channel) int {
	switch {
	case s.Runs(ch):
		return 3
	case ch.Owner.Trusted && ch.Owner.Primary:
		return 2
	case ch.Owner.Trusted:
		return 1
	}
	return 0
}

// Find returns the channel that a person means by name: the first workspace's own,
// the one that runs, or the only one. Its settings may be faulty and its owner untrusted.
func (s *Setup) Find(name string) (workspace.Channel, error) {
	named := slices.DeleteFunc(s.Channels(), func(ch workspace.Channel) bool { return ch.Name != name })
	for _, meant := range []func(workspace.Channel) bool{
		func(ch workspace.Channel) bool { return ch.Owner.Primary && ch.Owner.Trusted },
		s.Runs,
		func(workspace.Channel) bool { return len(named) == 1 },
	} {
		if i := slices.IndexFunc(named, meant); i >= 0 {
			return named[i], nil
		}
	}
	ch, err := s.Settings.Channel(name)
	if errors.Is(err, workspace.ErrAmbiguous) {
		err = fmt.Errorf("%w; or name its folder with --workspace", err)
	}
	return ch, err
}

// Know fails unless a channel of that name is configured or running.
func (s *Setup) Know(name string) error {
	if slices.Contains(s.Settings.Names(), name) || s.Service != nil && slices.Contains(s.Service.Channels, name) {
		return nil
	}
	_, err := s.Settings.Channel(name)
	return err
}

// Unread lists the running channels whose settings do not show from here, with only
// their name and owner. Their folder may be trusted by the service's --trust alone.
func (s *Setup) Unread() (channels []workspace.Channel) {
	for _, w := range s.workers() {
		for _, name := range w.Channels {
			if slices.ContainsFunc(s.Settings.Channels(), func(ch workspace.Channel) bool { return ch.Name == name && s.Runs(ch) }) {
				continue
			}
			ch := workspace.Channel{Owner: workspace.Workspace{ID: w.WorkspaceID, Root: w.WorkspaceCwd}}
			ch.Name, ch.Err = name, fmt.Errorf("it runs on settings that are gone, or in a folder that is not trusted for good: see `channel trust %s`", w.WorkspaceCwd)
			channels = append(channels, ch)
		}
	}
	return channels
}

// Ownerless returns, by name, why no workspace owns an entry.
func (s *Setup) Ownerless() map[string]error {
	faults := map[string]error{}
	for _, name := range s.Settings.Names() {
		if ch, err := s.Settings.Channel(name); ch.Name == "" && !errors.Is(err, workspace.ErrAmbiguous) {
			faults[name] = err
		}
	}
	return faults
}

func (s *Setup) agentEnv(root string, agent config.Agent) []string {
	return agent.Environ(s.Settings.AgentEnv(root))
}

// Agents returns a runtime on these settings. The caller closes it.
func (s *Setup) Agents(log *slog.Logger, secrets *redact.Set) *agent.Runtime {
	return agent.New(agent.Config{Home: s.Home, Workspaces: s.Registry.Roots(), Log: log, Secrets: secrets, Work: s.Registry.Work, Environment: s.agentEnv})
}

// ResolveAgent finds the program that an agent setting means in a workspace.
func (s *Setup) ResolveAgent(root string, agent config.Agent) (preset.Command, error) {
	return preset.Resolve(agent, root, s.agentEnv(root, agent))
}

// Roots lists every workspace that has run in a home or that its settings name,
// whether or not the folder still exists.
func Roots(h home.Home) ([]string, error) {
	roots, err := h.NotedRoots()
	for _, folder := range namedFolders(h) {
		if root, err := workspace.Canonical(folder); err == nil {
			roots = append(roots, root)
		} else if folder = settings.ExpandHome(folder); filepath.IsAbs(folder) {
			roots = append(roots, filepath.Clean(folder))
		}
	}
	slices.Sort(roots)
	return slices.Compact(roots), err
}

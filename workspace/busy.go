package workspace

import (
	"log/slog"
	"path/filepath"

	"github.com/chanfleet/chanfleet/workspace/editguard"
	"github.com/chanfleet/chanfleet/workspace/settings"
)

// userQwen is the key of the guard of Qwen Code's user-level file. No root is empty.
const userQwen = ""

// Work counts a turn, from before its prompt is sent until done is called. It does file
// I/O only for the first turn after a quiet minute.
//
// A turn anywhere alerts every guard: a sandbox protects only the files that exist,
// so its agent could still make another workspace's .env or .qwen/settings.json.
func (r *Registry) Work() (done func()) {
	r.count(1)
	return func() { r.count(-1) }
}

func (r *Registry) count(change int) {
	r.turnsMu.Lock()
	defer r.turnsMu.Unlock()
	was := r.turns > 0
	if r.turns += change; r.turns > 0 != was {
		for _, guard := range r.guards {
			guard.Busy(!was)
		}
	}
}

// guardUserQwen guards the one user-level file that is outside Chanfleet's home.
func (r *Registry) guardUserQwen(log *slog.Logger) {
	if r.home.Qwen == r.home.Dir || r.home.Qwen == "" {
		return
	}
	r.guards[userQwen] = editguard.New(editguard.Config{
		State: filepath.Join(r.home.Dir, "qwen"), Paths: []string{filepath.Join(r.home.Qwen, "settings.json")},
		Harmless: func(accepted []settings.Source, i int, edited settings.Source) settings.Source {
			return narrowed(accepted[i], edited, settings.Qwen, nil)
		},
		Log: log,
	})
}

// readUserQwen returns what is in force of that file, and its path if an edit waits.
func (r *Registry) readUserQwen(d drafts) (source settings.Source, waiting []string) {
	if r.guards[userQwen] == nil {
		return source, nil
	}
	sources, waiting := r.guards[userQwen].Read()
	if draft, ok := d[sources[0].Path]; ok {
		return draft, waiting
	}
	return sources[0], waiting
}

//go:build !linux

package checkpoint

// watcher knows nothing here, so every snapshot scans. Other systems report a change
// some time after it is made, which is too late for the end of a turn.
type watcher struct{}

func newWatcher(_, _ string) *watcher { return &watcher{} }

func (*watcher) add(string) bool { return false }

func (*watcher) drain(touched, _ map[string]bool) { touched["."] = true }

func (*watcher) close() {}

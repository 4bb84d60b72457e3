package checkpoint

import (
	"encoding/binary"
	"errors"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// maxWatches leaves most of the user's share to their editors.
const maxWatches = 20_000

const (
	contentEvents = unix.IN_MODIFY | unix.IN_CLOSE_WRITE
	watchedEvents = contentEvents | unix.IN_ATTRIB | unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF
)

// watcher tells what has changed in a folder. The kernel queues an event before the call
// that caused it returns, so an empty queue proves that nothing has. That is why the queue
// is read on demand, and not through fsnotify, whose goroutine may be behind.
//
// A watcher that cannot see everything closes, and from then on reports everything as changed.
type watcher struct {
	fd   int // -1 once closed
	root string
	dirs map[uint32]string
}

// newWatcher also watches gitDir, in which a commit leaves traces.
func newWatcher(root, gitDir string) *watcher {
	w := &watcher{fd: -1, root: root, dirs: map[uint32]string{}}
	if fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC); err == nil {
		w.fd = fd
		w.watch(gitDir, headTouched)
	}
	return w
}

// add watches a folder below the root, and reports whether it is new.
func (w *watcher) add(dir string) bool { return w.watch(filepath.Join(w.root, dir), dir) }

func (w *watcher) watch(full, name string) bool {
	if w.fd < 0 {
		return false
	}
	wd, err := unix.InotifyAddWatch(w.fd, full, watchedEvents|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW|unix.IN_EXCL_UNLINK)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.EACCES) {
		return false // The folder above reports it, if that changes.
	}
	_, known := w.dirs[uint32(wd)]
	if err != nil || len(w.dirs) >= maxWatches || !known && isShared(full) {
		w.close()
		return false
	}
	w.dirs[uint32(wd)] = name
	return !known
}

// isShared reports whether another machine may change a folder, which gives no event.
func isShared(dir string) bool {
	var info unix.Statfs_t
	if unix.Statfs(dir, &info) != nil {
		return false
	}
	const zfs = 0x2fc12fc1
	switch uint32(info.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.BCACHEFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfs:
		return false
	}
	return true
}

// drain adds the paths that have had events, but for writes to ignored files.
func (w *watcher) drain(touched, ignored map[string]bool) {
	var buffer [4096]byte
	for w.fd >= 0 {
		n, err := unix.Read(w.fd, buffer[:])
		if errors.Is(err, unix.EAGAIN) {
			return
		} else if err != nil {
			w.close()
			break
		}
		for events := buffer[:n]; len(events) > 0; { // Each is a struct inotify_event.
			wd, mask := binary.NativeEndian.Uint32(events), binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
			name := w.pathOf(wd, mask, unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end]))
			if mask&contentEvents == 0 || !ignored[name] {
				touched[name] = true
			}
			events = events[end:]
		}
	}
	touched["."] = true
}

func (w *watcher) pathOf(wd, mask uint32, name string) string {
	dir, known := w.dirs[wd]
	if mask&unix.IN_IGNORED != 0 {
		delete(w.dirs, wd)
	}
	switch {
	case !known: // The queue has overflowed.
		return "."
	case dir == headTouched:
		return headTouched
	default:
		return path.Join(dir, name)
	}
}

func (w *watcher) close() {
	if w.fd >= 0 {
		_ = unix.Close(w.fd) // Nothing was written.
		w.fd, w.dirs = -1, nil
	}
}

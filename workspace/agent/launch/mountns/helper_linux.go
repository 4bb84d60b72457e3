package mountns

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// helperName is the argv[0] under which Start runs this same executable again.
	helperName = "chanfleet-sandbox"
	// failureFD is the helper's pipe to Start.
	failureFD = 3
)

// Go cannot run code between fork and exec, so a helper makes the mounts and then becomes
// the program. It runs in init, because that is on the main thread: capabilities and the
// parent-death signal belong to a thread.
func init() {
	if len(os.Args) < 2 || os.Args[0] != helperName {
		return
	}
	syscall.CloseOnExec(failureFD)
	if err := become(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprint(os.NewFile(failureFD, "failure"), err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

func become(text string, args []string) error {
	var o order
	if err := json.Unmarshal([]byte(text), &o); err != nil {
		return err
	}
	if err := mountAll(o.Mounts); err != nil {
		return err
	}
	// The folder is entered only now, so that the mounts apply to it.
	if err := cmp.Or(dropCapabilities(), os.Chdir(o.Dir)); err != nil || o.Path == "" {
		return err
	}
	return &os.PathError{Op: "exec", Path: o.Path, Err: syscall.Exec(o.Path, args, os.Environ())}
}

func mountAll(mounts []Mount) error {
	// What is to be shown is taken hold of first, since a mount above may cover it.
	sources, folders := make([]int, len(mounts)), make([]bool, len(mounts))
	for i, m := range mounts {
		info, err := os.Lstat(m.Path)
		if err != nil {
			return err
		}
		folders[i] = info.IsDir()
		if sources[i], err = source(m, folders[i]); err != nil {
			return &os.PathError{Op: "copy the mounts of", Path: m.Path, Err: err}
		}
	}
	for i, m := range mounts {
		if err := attach(m, sources[i], folders[i]); err != nil {
			return &os.PathError{Op: "mount", Path: m.Path, Err: err}
		}
	}
	for i, m := range mounts {
		if m.Access == Hidden && folders[i] {
			if err := unix.MountSetattr(unix.AT_FDCWD, m.Path, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
				return &os.PathError{Op: "make read-only", Path: m.Path, Err: err}
			}
		}
	}
	return nil
}

// source returns a detached copy of what a mount shows, or -1 if it needs none.
func source(m Mount, folder bool) (int, error) {
	path, attr := m.Path, unix.MountAttr{}
	switch {
	case m.Path == "/", m.Access >= Private && folder:
		return -1, nil
	case m.Access >= Private:
		path, attr.Attr_set = os.DevNull, unix.MOUNT_ATTR_RDONLY|unix.MOUNT_ATTR_NODEV
	case m.Access == ReadOnly:
		attr.Attr_set = unix.MOUNT_ATTR_RDONLY
	}
	tree, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_SYMLINK_NOFOLLOW)
	if err != nil {
		return -1, err
	}
	return tree, unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &attr)
}

func attach(m Mount, source int, folder bool) error {
	switch {
	case m.Path == "/" && m.Access == Writable:
		return nil
	case m.Path == "/":
		return unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	}
	if err := makeMountPoint(m.Path, folder); err != nil {
		return err
	}
	if source < 0 {
		return unix.Mount("tmpfs", m.Path, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0700")
	}
	return unix.MoveMount(source, "", unix.AT_FDCWD, m.Path, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

// makeMountPoint has work to do only inside a hidden folder.
func makeMountPoint(path string, folder bool) error {
	if _, err := os.Lstat(path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if folder {
		return os.MkdirAll(path, 0o700)
	}
	return cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600))
}

// dropCapabilities leaves an ordinary user's program none. Root's keeps those that work
// on files and users, but none that undoes a mount or opens a file past it. In a further
// user namespace it has them again, and there the kernel locks these mounts.
func dropCapabilities() error {
	header, sets, err := capabilities()
	for _, capability := range []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_DAC_READ_SEARCH} {
		err = cmp.Or(err, unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0))
	}
	sets[0].Inheritable, sets[1].Inheritable = 0, 0 // This also empties the ambient set.
	return os.NewSyscallError("drop capabilities", cmp.Or(err, unix.Capset(&header, &sets[0])))
}

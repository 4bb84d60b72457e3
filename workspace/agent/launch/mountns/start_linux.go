package mountns

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/chanfleet/chanfleet/internal/child"
)

// order is what the helper is to do.
type order struct {
	Mounts []Mount
	Dir    string
	// Path is empty if there is nothing to run.
	Path string
}

// Check says why this system cannot start a program in a View, with the remedy. It
// tries once: what a confined program does later must not turn the answer to no.
func Check() error { return check() }

var check = sync.OnceValue(func() error {
	process, err := Start(child.Ledger{}, &exec.Cmd{Dir: "/", Env: []string{}}, []Mount{{"/", ReadOnly}, {"/dev", Hidden}})
	if err != nil {
		return fmt.Errorf("%w; %s", err, remedy(err))
	}
	_, _ = process.Stdout.Close(), process.Stderr.Close()
	return nil
})

func remedy(err error) string {
	is := func(setting, value string) bool {
		text, _ := os.ReadFile("/proc/sys/" + setting) // Not every kernel has it.
		return strings.TrimSpace(string(text)) == value
	}
	switch {
	case is("kernel/apparmor_restrict_unprivileged_userns", "1"):
		return "AppArmor keeps user namespaces from it, so give Chanfleet's programs a profile with the rule `userns,`"
	case is("kernel/unprivileged_userns_clone", "0"):
		return "allow user namespaces with `sysctl kernel.unprivileged_userns_clone=1`"
	case is("user/max_user_namespaces", "0"):
		return "allow user namespaces with `sysctl user.max_user_namespaces=10000`"
	case strings.Contains(err.Error(), unix.ENOSYS.Error()):
		return "it needs Linux 5.12 or later"
	default:
		return "allow user namespaces, which in a container takes seccomp and AppArmor profiles that permit them"
	}
}

// Start starts cmd as child.Ledger.Start does, and returns once it runs under the mounts.
func Start(ledger child.Ledger, cmd *exec.Cmd, mounts []Mount) (*child.Process, error) {
	text, err := json.Marshal(order{Mounts: mounts, Dir: cmd.Dir, Path: cmd.Path})
	if err != nil {
		return nil, err
	}
	failure, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer failure.Close()
	process, err := ledger.Start(&exec.Cmd{
		Path: "/proc/self/exe", Args: append([]string{helperName, string(text)}, cmd.Args...), Env: cmd.Env,
		ExtraFiles: []*os.File{theirs}, SysProcAttr: namespaces(),
	})
	_ = theirs.Close()
	if err != nil {
		return nil, fmt.Errorf("make a user namespace: %w", err)
	}
	// The pipe closes when the helper becomes the program.
	if why, err := io.ReadAll(failure); err != nil || len(why) > 0 {
		_, _ = process.Stdout.Close(), process.Stderr.Close()
		return nil, errors.Join(errors.New(string(why)), err, process.Stop(child.Grace{}))
	}
	return process, nil
}

// namespaces keeps the user's IDs. Root keeps everyone's, so that it can still work
// on other people's files.
func namespaces() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SETPCAP},
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}},
	}
	const setIDs = 1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID
	if _, held, err := capabilities(); err == nil && held[0].Effective&setIDs == setIDs {
		setgroups, _ := os.ReadFile("/proc/self/setgroups") // In doubt it stays denied.
		attr.UidMappings, attr.GidMappings = allIDs("uid_map"), allIDs("gid_map")
		attr.GidMappingsEnableSetgroups = string(setgroups) == "allow\n"
	}
	return attr
}

// allIDs maps each ID of this process's namespace to itself.
func allIDs(file string) (ids []syscall.SysProcIDMap) {
	text, _ := os.ReadFile("/proc/self/" + file) // With no IDs the helper fails, and says so.
	for line := range strings.Lines(string(text)) {
		var first, outside, size int
		if _, err := fmt.Sscan(line, &first, &outside, &size); err == nil {
			ids = append(ids, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
		}
	}
	return ids
}

func capabilities() (header unix.CapUserHeader, sets [2]unix.CapUserData, err error) {
	header.Version = unix.LINUX_CAPABILITY_VERSION_3
	err = unix.Capget(&header, &sets[0])
	return header, sets, err
}

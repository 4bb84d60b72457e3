//go:build interop && linux

package interop

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"github.com/chanfleet/chanfleet/test/rig"
)

const (
	qwenVersion = "0.24.4"
	sdkVersion  = "0.1.14"
	// modulesEnv names the node_modules folder. It is set only inside the namespace.
	modulesEnv = "CHANFLEET_INTEROP_MODULES"
)

// TestMain installs the packages while it has a network, and then runs itself
// again without one. No code of theirs runs before that.
func TestMain(m *testing.M) {
	var err error
	if os.Getenv(modulesEnv) == "" {
		err = installAndIsolate()
	} else if err = raiseLoopback(); err == nil {
		rig.Main(m)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "interop:", err)
		os.Exit(1)
	}
}

func installAndIsolate() error {
	if exec.Command("node", "-e", "process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)").Run() != nil {
		return errors.New("put Node 22 or later on PATH, which Qwen Code needs")
	}
	modules, err := install()
	if err != nil {
		return fmt.Errorf("install Qwen Code from npm: %w", err)
	}
	self := exec.Command("/proc/self/exe", os.Args[1:]...)
	self.Env = append(os.Environ(), modulesEnv+"="+modules)
	self.Stdout, self.Stderr = os.Stdout, os.Stderr
	self.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if attr := self.SysProcAttr; os.Geteuid() != 0 {
		attr.Cloneflags |= syscall.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	runtime.LockOSThread() // Pdeathsig follows the thread.
	if err := self.Start(); err != nil {
		return fmt.Errorf("make a network namespace: %w; run as root, or allow user namespaces", err)
	}
	return self.Wait()
}

// install fills a folder in the user's cache, once for each pair of versions.
func install() (modules string, err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "chanfleet", "qwen-"+qwenVersion+"-sdk-"+sdkVersion)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	modules, done := filepath.Join(dir, "node_modules"), filepath.Join(dir, "installed")
	if _, err := os.Stat(done); err == nil {
		return modules, nil
	}
	npm := exec.Command("npm", "install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund", "--save-exact",
		"@qwen-code/qwen-code@"+qwenVersion, "@qwen-code/sdk@"+sdkVersion)
	npm.Stdout, npm.Stderr = os.Stderr, os.Stderr
	if err := npm.Run(); err != nil {
		return "", err
	}
	return modules, os.WriteFile(done, nil, 0o600)
}

// raiseLoopback brings up the one interface of a new namespace.
func raiseLoopback() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, each := range interfaces {
		if each.Flags&net.FlagUp != 0 && each.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("%s is up, so this is no namespace of our own: unset %s", each.Name, modulesEnv)
		}
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return os.NewSyscallError("bring up loopback", unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}

func module(path string) string { return filepath.Join(os.Getenv(modulesEnv), path) }

package launch

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/pluginhost"
	"github.com/chanfleet/chanfleet/workspace/agent/launch/mountns"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
)

// view is what an agent sees of the file system. Only what exists can be mounted, so
// it first makes the folders that have to be protected or opened.
func (s Sandboxed) view(spec Spec) (*mountns.View, error) {
	view := &mountns.View{}
	sockets, err := pluginhost.SocketRoot()
	received := s.Home.Received(cmp.Or(spec.Sandbox.Owner, spec.Dir))
	if err := cmp.Or(err, os.MkdirAll(received, 0o700)); err != nil {
		return nil, err
	}
	view.Restrict(mountns.Private, sockets)
	view.Restrict(mountns.Hidden, s.Home.Dir)
	view.Restrict(mountns.Hidden, linksIn(s.Home.Dir)...)
	view.Restrict(mountns.Hidden, disks()...)
	view.Grant(mountns.ReadOnly, received)
	view.Restrict(mountns.ReadOnly, filepath.Join(s.Home.Qwen, "settings.json"))

	view.Grant(mountns.ReadOnly, inside(s.Home.Dir, []string{spec.Command.Path})...)

	own := mountns.Writable
	if spec.Sandbox.ReadOnly {
		own = mountns.ReadOnly
	}
	view.Grant(own, spec.Dir)
	view.Grant(own, worktrees(spec.Dir)...)
	for _, root := range append([]string{spec.Dir}, s.Workspaces...) {
		protectSettings(view, root, root == spec.Dir)
	}
	if spec.Sandbox.Level == config.SandboxWorkspace {
		confine(view, spec)
	} else if spec.Sandbox.ReadOnly {
		// The workspace may be the user's home folder.
		view.Grant(mountns.Writable, inside(spec.Dir, scratch(spec.Command))...)
	}
	return view, nil
}

// linksIn lists a folder's links, such as a settings file that is kept among dotfiles.
func linksIn(dir string) []string {
	return entries(dir, func(mode fs.FileMode) bool { return mode&fs.ModeSymlink != 0 })
}

// disks lists the block devices, through which root could read any file.
func disks() []string {
	if os.Geteuid() != 0 {
		return nil
	}
	block := func(mode fs.FileMode) bool { return mode == fs.ModeDevice }
	return append(entries("/dev", block), entries("/dev/mapper", block)...)
}

func entries(dir string, match func(fs.FileMode) bool) (paths []string) {
	all, _ := os.ReadDir(dir) // A missing folder has none.
	for _, entry := range all {
		if match(entry.Type()) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// worktrees makes a workspace's .chanfleet folder, and returns the one in it where tasks
// work. The ignored file keeps `git clean` and `git stash -u` from trying to remove a mount.
func worktrees(root string) []string {
	dir := filepath.Dir(bridge.WorktreeDir(root, "task"))
	name, _ := filepath.Rel(root, dir) // It is inside.
	tree, err := os.OpenRoot(root)
	if err != nil {
		return nil
	}
	defer tree.Close()
	// Where this user cannot write, the agent cannot either.
	if tree.MkdirAll(name, 0o755) != nil {
		return nil
	}
	if target, _ := filepath.EvalSymlinks(dir); target != dir {
		return nil // A repository's own link opens nothing.
	}
	if ignore, err := tree.OpenFile(filepath.Join(name, ".gitignore"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644); err == nil {
		_, _ = ignore.WriteString("*\n")
		_ = ignore.Close()
	}
	return []string{dir}
}

// protectSettings leaves the agent its own workspace's .env, which is the project's file too.
func protectSettings(view *mountns.View, root string, own bool) {
	if !own {
		worktrees(root)
		view.Restrict(mountns.ReadOnly, filepath.Join(root, ".env"))
	}
	view.Restrict(mountns.ReadOnly, below(root, ".chanfleet", ".chanfleet/settings.json", ".qwen/settings.json")...)
}

// confine adds the rules of the level "workspace".
func confine(view *mountns.View, spec Spec) {
	view.Restrict(mountns.ReadOnly, "/")
	// An agent's own sandbox writes its ID maps in /proc.
	view.Grant(mountns.Writable, "/proc", "/dev/shm")
	if os.Geteuid() == 0 {
		view.Restrict(mountns.ReadOnly, "/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus")
	}
	view.Grant(mountns.Writable, scratch(spec.Command)...)
	view.Grant(mountns.Writable, spec.Sandbox.Paths...)
	view.Restrict(mountns.ReadOnly, gitControls(spec.Dir)...)
	for _, path := range slices.Concat(credentials(os.Getenv), credentials(spec.Command.Getenv)) {
		if !slices.Contains(spec.Sandbox.Paths, path) {
			view.Restrict(mountns.Hidden, path)
		}
	}
}

// scratch lists the temporary folders, the agent's state and the tools' caches.
func scratch(agent preset.Command) []string {
	user := agent.Getenv("HOME")
	folders, files := agent.State()
	folders = append(folders, cmp.Or(agent.Getenv("XDG_CACHE_HOME"), filepath.Join(user, ".cache")))
	for _, dir := range folders {
		if filepath.IsAbs(dir) {
			_ = os.MkdirAll(dir, 0o700) // If it fails, the agent says what it misses.
		}
	}
	paths := slices.Concat(folders, files, []string{"/tmp", "/var/tmp"}, below(user,
		".npm", "go/pkg", ".cargo/registry", ".cargo/git", ".m2/repository", ".gradle/caches", ".gradle/wrapper",
		".bun/install/cache", ".local/share/pnpm/store", ".yarn/berry/cache", ".nuget/packages"))
	for _, variable := range []string{"TMPDIR", "GOCACHE", "GOMODCACHE", "npm_config_cache", "PIP_CACHE_DIR", "UV_CACHE_DIR"} {
		paths = append(paths, agent.Getenv(variable))
	}
	return paths
}

// gitControls lists the files that make git run programs.
func gitControls(root string) []string {
	git := filepath.Join(root, ".git")
	if info, err := os.Stat(git); err != nil || !info.IsDir() {
		return []string{git} // A linked worktree's file says where its configuration is.
	}
	_ = os.Mkdir(filepath.Join(git, "hooks"), 0o755) // It is there as a rule.
	var paths []string
	for _, dir := range append(entries(filepath.Join(git, "modules"), fs.FileMode.IsDir), git) {
		paths = append(paths, below(dir, "config", "config.worktree", "hooks")...)
	}
	return paths
}

// credentials lists the user's keys, and the sockets of services that run programs for them.
func credentials(getenv func(string) string) []string {
	user, uid := getenv("HOME"), strconv.Itoa(os.Geteuid())
	return slices.Concat(
		below(user, ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".oci", ".password-store", ".netrc", ".git-credentials",
			".pgpass", ".vault-token", ".s3cfg", ".boto", ".aliyun", ".terraform.d/credentials.tfrc.json", ".local/share/keyrings"),
		below(cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(user, ".config")), "gcloud", "gh", "glab-cli", "doctl", "rclone", "git/credentials"),
		below("/run", "user/"+uid, "docker.sock", "docker", "containerd", "podman", "crio", "k3s", "libvirt", "dbus", "snapd.socket",
			"systemd/private", "screen", "secrets"),
		below("/tmp", "tmux-"+uid, ".X11-unix"),
		[]string{"/var/snap/lxd/common/lxd/unix.socket", "/var/lib/incus/unix.socket"},
		[]string{getenv("XDG_RUNTIME_DIR"), getenv("SSH_AUTH_SOCK"), getenv("KUBECONFIG"), getenv("GOOGLE_APPLICATION_CREDENTIALS")},
	)
}

func below(dir string, names ...string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join(dir, name)
	}
	return paths
}

// inside keeps the paths that are in dir.
func inside(dir string, paths []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		name, err := filepath.Rel(dir, path)
		return err != nil || !filepath.IsLocal(name)
	})
}

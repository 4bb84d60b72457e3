package child

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// spawner runs functions on a thread that never ends. The parent-death signal
// fires when the thread that forked ends, and Go retires threads as it likes.
var spawner = sync.OnceValue(func() chan<- func() {
	jobs := make(chan func())
	go spawnForever(jobs)
	return jobs
})

func spawnForever(jobs <-chan func()) {
	runtime.LockOSThread()
	for job := range jobs {
		job()
	}
}

func spawn(cmd *exec.Cmd) error {
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Pdeathsig = true, syscall.SIGKILL
	started := make(chan error)
	spawner() <- func() { started <- cmd.Start() }
	return <-started
}

var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // Without it, start times still differ.
	return string(bytes.TrimSpace(id))
})

func inspect(pid int) (status, bool) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return status{}, false
	}
	// The fields follow the command's name, which may hold anything.
	const state, group, startTime = 0, 2, 19
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= startTime {
		return status{}, false
	}
	pgid, err := strconv.Atoi(fields[group])
	return status{group: pgid, started: fields[startTime], zombie: fields[state] == "Z"}, err == nil
}

func allPIDs() []int {
	entries, _ := os.ReadDir("/proc") // With no /proc, nothing was recorded either.
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

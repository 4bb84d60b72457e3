package child

import (
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

func spawn(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd.Start()
}

func bootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid") // Without it, start times still differ.
	return id
}

func inspect(pid int) (status, bool) {
	const zombie = 5 // SZOMB
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return status{}, false
	}
	return status{
		group:   int(info.Eproc.Pgid),
		started: strconv.FormatInt(info.Proc.P_starttime.Nano(), 10),
		zombie:  info.Proc.P_stat == zombie,
	}, true
}

func allPIDs() []int {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // What cannot be listed is left alone.
	pids := make([]int, len(all))
	for i := range all {
		pids[i] = int(all[i].Proc.P_pid)
	}
	return pids
}

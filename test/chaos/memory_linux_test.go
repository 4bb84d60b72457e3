package chaos_test

import "golang.org/x/sys/unix"

// limitMemory refuses a process all further memory, until lift.
func limitMemory(pid int) (lift func(), ok bool) {
	var before unix.Rlimit
	if unix.Prlimit(pid, unix.RLIMIT_DATA, nil, &before) != nil {
		return nil, false
	}
	err := unix.Prlimit(pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: 1, Max: before.Max}, nil)
	return func() { _ = unix.Prlimit(pid, unix.RLIMIT_DATA, &before, nil) }, err == nil // It may have died.
}

package checkpoint

import (
	"time"

	"golang.org/x/sys/unix"
)

// fileClock is never ahead of the times that files get from now on. The usual clock can be, by a tick.
func fileClock() time.Time {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) // After a failure, no file counts as older.
	return time.Unix(now.Unix())
}

// isOlder reports whether a file was both made and last written before a time. A copy or an
// unpacked file may have an old time of writing, but it was made just now.
func isOlder(full string, than time.Time) bool {
	var info unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, full, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME|unix.STATX_MTIME, &info)
	before := func(t unix.StatxTimestamp) bool { return time.Unix(t.Sec, int64(t.Nsec)).Before(than) }
	return err == nil && info.Mask&unix.STATX_BTIME != 0 && info.Btime.Sec != 0 && before(info.Btime) && before(info.Mtime)
}

//go:build !linux

package checkpoint

import "time"

func fileClock() time.Time { return time.Time{} }

// isOlder knows nothing here, so a file that was moved in counts as new.
func isOlder(string, time.Time) bool { return false }

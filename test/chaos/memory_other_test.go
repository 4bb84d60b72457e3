//go:build !linux

package chaos_test

// limitMemory needs Linux, where one process can set another's limits.
func limitMemory(int) (lift func(), ok bool) { return nil, false }

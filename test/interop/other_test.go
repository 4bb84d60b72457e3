//go:build interop && !linux

package interop

import "testing"

func TestNeedsLinux(t *testing.T) {
	t.Fatal("Qwen Code is only run inside a network namespace: run `make interop` on Linux")
}

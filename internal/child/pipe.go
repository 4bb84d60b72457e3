package child

import (
	"errors"
	"io"
	"os"
	"syscall"
)

// maxLeftover is the most that a pipe holds. More than that, after the process's
// exit, comes from a descendant that left the group.
const maxLeftover = 1 << 20

// pipes returns both ends of standard input, output and error.
func pipes() (ours, theirs []*os.File, err error) {
	for stream := range 3 {
		our, their, err := os.Pipe()
		if err != nil {
			closeAll(append(ours, theirs...))
			return nil, nil, err
		}
		if stream == syscall.Stdin {
			our, their = their, our
		}
		ours, theirs = append(ours, our), append(theirs, their)
	}
	return ours, theirs, nil
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// output reads a pipe whose deadline passes when the process exits. From then on
// it takes what is there without waiting. It closes itself at the end.
type output struct {
	file     *os.File
	leftover int
}

func (o *output) Read(p []byte) (int, error) {
	n, err := o.file.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		if n = o.drain(p); n > 0 {
			return n, nil
		}
	}
	if err != nil {
		_ = o.file.Close()
		return n, io.EOF
	}
	return n, nil
}

func (o *output) drain(p []byte) (n int) {
	raw, err := o.file.SyscallConn()
	if err != nil || o.leftover >= maxLeftover {
		return 0
	}
	_ = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), p) }) // Any failure is the end.
	n = max(n, 0)
	o.leftover += n
	return n
}

func (o *output) Close() error {
	if err := o.file.Close(); !errors.Is(err, os.ErrClosed) {
		return err
	}
	return nil
}

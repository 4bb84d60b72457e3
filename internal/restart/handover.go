package restart

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/chanfleet/chanfleet/manager"
)

// handoverEnv names the descriptor on which a successor finds its handover. The
// content is kept out of the environment, which others can read.
const handoverEnv = "CHANFLEET_HANDOVER_FD"

// handover is what one serve tells the next. They may be of different versions, so
// its JSON can only grow.
type handover struct {
	Fleet manager.Handover `json:"fleet"`
	// Token is that of --token, which is blotted out in the arguments.
	Token string `json:"token,omitempty"`
	// Listener is the descriptor of the API's socket; 0 in a check.
	Listener int `json:"listener,omitempty"`
	// Installed is the path at which new versions of serve appear.
	Installed string `json:"installed"`
	// Fallback is the serve to run if this one cannot start.
	Fallback string `json:"fallback,omitempty"`
	// Failure tells the fallback why it runs.
	Failure string `json:"failure,omitempty"`
}

// receive returns nil unless a serve started this one.
func receive() (*handover, error) {
	fd, err := strconv.Atoi(os.Getenv(handoverEnv))
	if err != nil {
		return nil, nil //nolint:nilerr // The variable is not set.
	}
	file := os.NewFile(uintptr(fd), "handover")
	h := &handover{}
	if err := errors.Join(json.NewDecoder(file).Decode(h), file.Close(), os.Unsetenv(handoverEnv)); err != nil {
		return nil, fmt.Errorf("take over from the earlier serve: %w", err)
	}
	return h, nil
}

// file returns the handover in a file that has no name.
func (h handover) file(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "handover")
	if err != nil {
		return nil, err
	}
	if err = errors.Join(os.Remove(file.Name()), json.NewEncoder(file).Encode(h)); err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// inheritable returns a descriptor of file that stays open across an exec.
func inheritable(file *os.File) (int, error) {
	const firstFree = 3
	return unix.FcntlInt(file.Fd(), unix.F_DUPFD, firstFree)
}

func environWith(fd int) []string { return append(os.Environ(), handoverEnv+"="+strconv.Itoa(fd)) }

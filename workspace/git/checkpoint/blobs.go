package checkpoint

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"

	"github.com/chanfleet/chanfleet/workspace/git"
)

// blobReader reads any number of blobs from one git process.
type blobReader struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	answers  *bufio.Reader
}

func openBlobs(ctx context.Context, runner git.Runner) (*blobReader, error) {
	cmd := runner.Command(ctx, "cat-file", "--batch")
	requests, inErr := cmd.StdinPipe()
	answers, err := cmd.StdoutPipe()
	if err := errors.Join(inErr, err); err != nil {
		return nil, err
	}
	return &blobReader{cmd: cmd, requests: requests, answers: bufio.NewReader(answers)}, cmd.Start()
}

// check reports whether a blob can be read whole.
func (b *blobReader) check(id string) error {
	_, err := b.read(id)
	return err
}

func (b *blobReader) read(id string) ([]byte, error) {
	if _, err := fmt.Fprintln(b.requests, id); err != nil {
		return nil, err
	}
	header, err := b.answers.ReadString('\n')
	if err != nil {
		return nil, err
	}
	var size int
	if _, err := fmt.Sscanf(header, id+" blob %d\n", &size); err != nil {
		return nil, fmt.Errorf("git cat-file answered %q", header)
	}
	content := make([]byte, size+1) // A line break follows it.
	_, err = io.ReadFull(b.answers, content)
	return content[:size], err
}

func (b *blobReader) close() { _ = errors.Join(b.requests.Close(), b.cmd.Wait()) } // Each read has had its own error.

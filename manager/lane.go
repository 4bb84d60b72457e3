package manager

import (
	"context"
	"errors"
)

var errDraining = errors.New("the daemon is shutting down: try again once it is back")

// lane runs jobs one at a time, in the order in which they came. Its queue is
// that of the senders blocked on a channel, so it holds nobody who has given up.
type lane struct {
	jobs   chan job
	closed chan struct{}
}

type job struct {
	work func(context.Context) error
	done chan<- error
}

func newLane() *lane { return &lane{jobs: make(chan job), closed: make(chan struct{})} }

// do waits for work's turn and for its end. ctx bounds only the wait for the turn.
func (l *lane) do(ctx context.Context, work func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	done := make(chan error, 1)
	select {
	case l.jobs <- job{work, done}:
		return <-done
	case <-l.closed:
		return errDraining
	case <-ctx.Done():
		return ctx.Err()
	}
}

// run works until ctx ends, which the job at hand sees too.
func (l *lane) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case job := <-l.jobs:
			if ctx.Err() != nil {
				job.done <- errDraining
				return
			}
			job.done <- job.work(ctx)
		}
	}
}

// close turns away those who wait, and all who come later.
func (l *lane) close() { close(l.closed) }

package attach

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/chanfleet/chanfleet/internal/home"
)

// Lender lets a session go, and keeps its turns waiting until release.
type Lender func(ctx context.Context, root, session string) (release func(), err error)

// server is a daemon's side.
type server struct {
	dir, name string
	lend      Lender
	// granting has the claims that a goroutine is looking after.
	granting sync.Map
	running  sync.WaitGroup
}

// Serve grants the home's claims, those in force and those to come, until stop is called.
// With an error it has not started, and stop does nothing.
func Serve(h home.Home, lend Lender) (stop func(), err error) {
	s := &server{dir: folder(h), name: filepath.Join(folder(h), rand.Text()), lend: lend}
	pipe, err := s.openPipe()
	if err != nil {
		return func() {}, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.running.Go(func() {
		for err := error(nil); err == nil && ctx.Err() == nil; _, err = pipe.Read(make([]byte, 64)) {
			s.scan(ctx)
		}
	})
	return sync.OnceFunc(func() {
		cancel()
		_, _ = pipe.Write([]byte{0}) // On macOS, closing a pipe does not end a read.
		s.running.Wait()
		_ = errors.Join(os.Remove(s.name+pipeExt), pipe.Close()) // The next daemon removes a pipe that stays.
	}), nil
}

func (s *server) openPipe() (*os.File, error) {
	for _, other := range withEnding(s.dir, pipeExt) {
		if file, err := os.OpenFile(other+pipeExt, os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
			_ = file.Close()
		} else if errors.Is(err, syscall.ENXIO) {
			_ = os.Remove(other + pipeExt) // Its daemon was killed.
		}
	}
	if err := errors.Join(os.MkdirAll(s.dir, 0o700), syscall.Mkfifo(s.name, 0o600)); err != nil {
		return nil, err
	}
	// It gets its ending only once it has a reader, or it would look abandoned.
	pipe, err := os.OpenFile(s.name, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	if err := os.Rename(s.name, s.name+pipeExt); err != nil {
		return nil, errors.Join(err, pipe.Close())
	}
	return pipe, nil
}

func (s *server) scan(ctx context.Context) {
	for _, path := range withEnding(s.dir, claimExt) {
		claim := Slot(path).Claim()
		if claim == (Claim{}) {
			continue
		}
		if _, known := s.granting.LoadOrStore(claim, true); !known {
			s.running.Go(func() {
				defer s.granting.Delete(claim)
				s.grant(ctx, Slot(path), claim)
			})
		}
	}
}

// grant gives up on an error. The terminal then asks again.
func (s *server) grant(ctx context.Context, slot Slot, claim Claim) {
	release, err := s.lend(ctx, claim.Root, claim.Session)
	if err != nil {
		return
	}
	defer release()
	if os.WriteFile(grantFile(s.name, claim), nil, 0o600) == nil {
		defer os.Remove(grantFile(s.name, claim))
		_ = slot.Wait(ctx, claim) // It only fails when the daemon stops.
	}
}

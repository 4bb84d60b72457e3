// Package attach hands a chat's session to a terminal, and back.
//
// The terminal's claim is a file in the home, which counts while a lock beside it is held.
// So it ends however the terminal does, and outlasts a restart of the daemon. Each running
// daemon has a named pipe there, through which it hears of a new claim, and answers with an
// empty file once it has let the session go.
package attach

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/routines"
)

// The endings of the files.
const (
	claimExt = ".claim"
	lockExt  = ".lock"
	pipeExt  = ".pipe"
)

// pollInterval is how soon the end of a claim is noticed. Nothing polls while there is none.
const pollInterval = 100 * time.Millisecond

// ErrTaken means that another terminal has the session.
var ErrTaken = errors.New("that session is open in another terminal: close it there first")

// Claim is a terminal's hold on a session.
type Claim struct {
	// Root is the workspace in which the session works.
	Root    string `json:"root"`
	Session string `json:"session"`
	// Nonce tells two claims of one session apart.
	Nonce string `json:"nonce"`
}

// Slot is the place of one conversation's claim.
type Slot string

func folder(h home.Home) string { return filepath.Join(h.Dir, "attached") }

// SlotOf returns the slot of a channel's conversation.
func SlotOf(h home.Home, channel, conversation string) Slot {
	return Slot(filepath.Join(folder(h), home.WorkspaceID(channel+"\x00"+conversation)))
}

// Claim returns the claim that is in force, or else the zero Claim.
func (s Slot) Claim() (claim Claim) {
	content, err := os.ReadFile(string(s) + claimExt)
	if err != nil || json.Unmarshal(content, &claim) != nil {
		return Claim{}
	}
	lock := flock.New(string(s) + lockExt)
	defer lock.Close()
	if free, err := lock.TryRLock(); free || err != nil {
		return Claim{}
	}
	return claim
}

// Wait returns when a claim has ended, or with ctx.
func (s Slot) Wait(ctx context.Context, claim Claim) error {
	for s.Claim() == claim {
		if !routines.Sleep(ctx, pollInterval) {
			return ctx.Err()
		}
	}
	return nil
}

// Take claims a session, and waits until every daemon has let it go, which it does after
// a running turn. If that takes a while, it calls waiting once.
func (s Slot) Take(ctx context.Context, root, session string, waiting func()) (release func(), err error) {
	dir := filepath.Dir(string(s))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(string(s) + lockExt)
	trying, cancel := context.WithTimeout(ctx, 5*pollInterval) // Whoever looks at a claim holds its lock for an instant.
	defer cancel()
	if locked, err := lock.TryLockContext(trying, pollInterval/10); errors.Is(err, context.DeadlineExceeded) {
		return nil, ErrTaken
	} else if !locked {
		return nil, err
	}
	release = func() { _ = errors.Join(os.Remove(string(s)+claimExt), lock.Close()) } // Either ends the claim.
	claim := Claim{Root: root, Session: session, Nonce: rand.Text()}
	content, err := json.Marshal(claim)
	if err == nil {
		err = renameio.WriteFile(string(s)+claimExt, content, 0o600)
	}
	for tries := 0; err == nil && !grantedByAll(dir, claim); tries++ {
		if tries == int(time.Second/pollInterval) {
			waiting()
		}
		routines.Sleep(ctx, pollInterval)
		err = ctx.Err()
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// grantedByAll also tells each daemon that has not answered.
func grantedByAll(dir string, claim Claim) bool {
	all := true
	for _, pipe := range withEnding(dir, pipeExt) {
		if _, err := os.Stat(grantFile(pipe, claim)); err == nil {
			continue
		}
		fd, err := syscall.Open(pipe+pipeExt, syscall.O_WRONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
		if err != nil { // Nobody reads it: its daemon was killed.
			continue
		}
		_, _ = syscall.Write(fd, []byte{0}) // A full pipe says the same.
		_ = syscall.Close(fd)
		all = false
	}
	return all
}

func grantFile(pipe string, claim Claim) string { return pipe + "." + filepath.Base(claim.Nonce) }

// withEnding lists the paths of a folder's files of one kind, without the ending.
func withEnding(dir, ending string) (paths []string) {
	entries, _ := os.ReadDir(dir) // A folder that is gone has none.
	for _, entry := range entries {
		if name, found := strings.CutSuffix(entry.Name(), ending); found {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

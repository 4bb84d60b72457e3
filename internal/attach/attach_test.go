package attach

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/chanfleet/chanfleet/internal/home"
)

// serve starts a daemon that reports each session as it lends it and as it gets it back.
func serve(t *testing.T, h home.Home) <-chan string {
	events := make(chan string, 8)
	stop, err := Serve(h, func(_ context.Context, _, session string) (func(), error) {
		events <- "lent " + session
		return func() { events <- "back " + session }, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return events
}

func TestEveryDaemonLendsASessionUntilItsClaimEnds(t *testing.T) {
	h := home.Home{Dir: t.TempDir()}
	before, slot := serve(t, h), SlotOf(h, "bot", "chat")
	if err := syscall.Mkfifo(filepath.Join(folder(h), "killed"+pipeExt), 0o600); err != nil {
		t.Fatal(err)
	}
	release, err := slot.Take(t.Context(), "/repo", "s1", func() {})
	if err != nil || len(before) != 1 {
		t.Fatalf("taken before it was lent: %v", err)
	}
	if _, err := slot.Take(t.Context(), "/repo", "s1", func() {}); !errors.Is(err, ErrTaken) {
		t.Errorf("a second terminal: %v", err)
	}
	daemons := []<-chan string{before, serve(t, h)}
	for _, want := range []string{"lent s1", "back s1"} {
		for _, events := range daemons {
			if got := <-events; got != want {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
		if want == "lent s1" {
			release()
		}
	}
}

func TestTheClaimOfAKilledTerminalDoesNotCount(t *testing.T) {
	h := home.Home{Dir: t.TempDir()}
	slot := SlotOf(h, "bot", "chat")
	if err := errors.Join(os.Mkdir(folder(h), 0o700), os.WriteFile(string(slot)+claimExt, []byte(`{"session":"s1"}`), 0o600)); err != nil {
		t.Fatal(err)
	}
	if claim := slot.Claim(); claim != (Claim{}) {
		t.Errorf("in force: %+v", claim)
	}
}

package lease_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/lease"
)

func acquire(t *testing.T, h home.Home, record lease.Record) *lease.Lease {
	t.Helper()
	l, err := lease.Acquire(h, record)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func plant(t *testing.T, file, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestSecondOwnerIsRefusedAndToldWhoHoldsIt(t *testing.T) {
	h := home.Home{Dir: t.TempDir()}
	first := acquire(t, h, lease.Record{Owner: lease.Channel})
	if err := first.Update([]string{"ops"}, nil); err != nil {
		t.Fatal(err)
	}
	_, err := lease.Acquire(h, lease.Record{Owner: lease.Serve})
	conflict, ok := errors.AsType[*lease.ConflictError](err)
	if !ok || conflict.Holder.PID != os.Getpid() || !slices.Equal(conflict.Holder.Channels, []string{"ops"}) ||
		!strings.Contains(err.Error(), "channel start") {
		t.Fatalf("got %#v", err)
	}
	first.Release()
	if _, err := os.Stat(filepath.Join(h.Channels(), "service.pid")); err == nil {
		t.Error("service.pid outlived the lease")
	}
	acquire(t, h, lease.Record{Owner: lease.Serve}).Release()
}

func TestLeftoverRecordOfALiveProcessProvesNothing(t *testing.T) {
	h := home.Home{Dir: t.TempDir()}
	plant(t, filepath.Join(h.Channels(), "service.pid"), fmt.Sprintf(`{"owner":"serve","pid":%d}`, os.Getppid()))
	if _, held, err := lease.Inspect(h); held || err != nil {
		t.Fatalf("held %v, error %v", held, err)
	}
	defer acquire(t, h, lease.Record{Owner: lease.Serve}).Release()
	if holder, held, _ := lease.Inspect(h); !held || holder.PID != os.Getpid() {
		t.Fatalf("held %v by %+v", held, holder)
	}
}

func TestInspectingDisturbsNobody(t *testing.T) {
	h := home.Home{Dir: filepath.Join(t.TempDir(), "home")}
	if _, held, err := lease.Inspect(h); held || err != nil {
		t.Fatalf("held %v, error %v", held, err)
	}
	if _, err := os.Stat(h.Dir); err == nil {
		t.Fatal("inspecting made a home")
	}
	var inspectors sync.WaitGroup
	defer inspectors.Wait()
	inspectors.Go(func() {
		for range 300 {
			_, _, _ = lease.Inspect(h)
		}
	})
	for range 100 {
		acquire(t, h, lease.Record{Owner: lease.Serve}).Release()
	}
}

func TestFindDaemon(t *testing.T) {
	h := home.Home{Dir: t.TempDir()}
	expect := func(want string) {
		t.Helper()
		if got, found := lease.FindDaemon(h); got != want || found != (want != "") {
			t.Fatalf("found %q, want %q", got, want)
		}
	}
	plant(t, filepath.Join(h.Dir, "daemons", "9-9.url"), "http://killed")
	expect("")
	withdraw, err := lease.Announce(h, "http://idle")
	if err != nil {
		t.Fatal(err)
	}
	expect("http://idle")
	held := acquire(t, h, lease.Record{Owner: lease.Serve, URL: "http://busy"})
	expect("http://busy")
	held.Release()
	withdraw()
	expect("")
}

package manager

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// saves runs the edits of one test, and sees the file as the manager would.
type saves struct {
	t    *testing.T
	dir  string
	seen chan string
}

func (s saves) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s saves) path(name string) string { return filepath.Join(s.dir, name) }

func (s saves) write(name, text string) {
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	s.must(os.WriteFile(s.path(name), []byte(text), 0o600))
}

func (s saves) rename(from, to string) { s.must(os.Rename(s.path(from), s.path(to))) }

func (s saves) link(name, target string) {
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	s.must(os.Symlink(target, s.path(name+".new")))
	s.rename(name+".new", name)
}

func (s saves) watch(name string) {
	w, err := newWatcher(func() []string { return []string{s.path(name)} })
	s.must(err)
	ctx, stop := context.WithCancel(s.t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		w.run(ctx, slog.New(slog.DiscardHandler), func() {
			text, _ := os.ReadFile(s.path(name))
			s.seen <- string(text)
		})
	}()
	s.t.Cleanup(func() {
		stop()
		<-ended
	})
}

func (s saves) expect(text string) {
	s.t.Helper()
	for limit := time.After(time.Minute); ; {
		select {
		case got := <-s.seen:
			if got == text {
				return
			}
		case <-limit:
			s.t.Fatalf("the save of %q went unnoticed", text)
		}
	}
}

func TestWatcherNoticesEveryWayOfSaving(t *testing.T) {
	const file = "conf/settings.json"
	for name, save := range map[string]func(s saves, text string){
		"in place": func(s saves, text string) { s.write(file, text) },
		"by rename": func(s saves, text string) {
			s.write(file+".tmp", text)
			s.rename(file+".tmp", file)
		},
		"moved away, then written in halves": func(s saves, text string) {
			_ = os.Rename(s.path(file), s.path(file+"~"))
			s.write(file, text[:2])
			s.write(file, text)
		},
		"folder removed and made again": func(s saves, text string) {
			s.must(os.RemoveAll(s.path("conf")))
			s.write(file, text)
		},
		"folder replaced": func(s saves, text string) {
			s.write("next/settings.json", text)
			_ = os.Rename(s.path("conf"), s.path("before-"+text))
			s.rename("next", "conf")
		},
		"target of a link": func(s saves, text string) {
			s.write("dotfiles/chanfleet.json", text)
			if text == "first" {
				s.link(file, "../dotfiles/chanfleet.json")
			}
		},
		"ConfigMap": func(s saves, text string) {
			old, _ := os.Readlink(s.path("conf/..data"))
			s.write("conf/.."+text+"/settings.json", text)
			s.link("conf/..data", ".."+text)
			if old == "" {
				s.link(file, "..data/settings.json")
			} else {
				s.must(os.RemoveAll(s.path("conf/" + old)))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := saves{t, t.TempDir(), make(chan string, 100)}
			s.watch(file) // Not even its folder exists yet.
			s.expect("")
			for _, text := range []string{"first", "second", "third"} {
				save(s, text)
				s.expect(text)
			}
		})
	}
}

func TestWatcherIgnoresNeighbours(t *testing.T) {
	s := saves{t, t.TempDir(), make(chan string, 100)}
	s.write("settings.json", "old")
	s.watch("settings.json")
	s.expect("old")
	s.write("main.go", "package main")
	select {
	case <-s.seen:
		t.Fatal("another file's save was reported")
	case <-time.After(2 * patience):
	}
}

func TestTraceEndsInALoopOfLinks(t *testing.T) {
	s := saves{t: t, dir: t.TempDir()}
	s.link("a", "b")
	s.link("b", "a")
	if entries := trace(s.path("a")); len(entries) > maxLinks+1 {
		t.Errorf("%d entries", len(entries))
	}
}

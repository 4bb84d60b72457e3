// Package backup writes a home to an archive, and brings one back.
//
// An archive is a gzipped tar file: a manifest, all of the home but what describes
// running processes, and the settings files of each workspace. So what a feature adds
// to the home or to a store is covered without a word here.
package backup

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/chanfleet/chanfleet/internal/cli/local"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/version"
	"github.com/chanfleet/chanfleet/worker/store"
)

// The layout of an archive.
const (
	format        = 1
	manifestName  = "chanfleet-backup.json"
	homeDir       = "home"
	workspacesDir = "workspaces" // with a folder for each ID
)

// scratchPrefix starts the name of a folder in the home that lasts as long as a command.
const scratchPrefix = ".scratch-"

// Manifest describes an archive.
type Manifest struct {
	Format     int       `json:"format"`
	Version    string    `json:"version"`
	Created    time.Time `json:"created"`
	Home       string    `json:"home"`
	Workspaces []string  `json:"workspaces"`
}

// workspaceFiles are those of a workspace that are Chanfleet's business.
func workspaceFiles() []string { return []string{".chanfleet/settings.json", ".env"} }

// transient reports whether a file of the home means nothing to another process or at
// another time. Browsers' logins are among them, so that a restore undoes no logout, and
// so are the service's variables, which describe one machine, and the accepted copy of
// Qwen Code's settings, which would displace the file that a restore leaves alone.
func transient(name string) bool {
	base := path.Base(name)
	return slices.Contains([]string{"agents", "attached", "browsers", "daemons", "programs", "qwen", "replaced", "workers", "service.env", "service.log", "channels/service.pid"}, name) ||
		strings.HasPrefix(name, scratchPrefix) ||
		strings.HasSuffix(base, ".lock") && !strings.Contains(name, "/media/") ||
		isStore(path.Join(path.Dir(name), store.FileName)) && strings.HasPrefix(base, store.FileName) && base != store.FileName
}

func isStore(name string) bool {
	matches, _ := path.Match("channels/*/"+store.FileName, name) // The pattern is well formed.
	return matches
}

// Summary counts what an archive holds.
type Summary struct {
	Files, Stores int
	Bytes         int64
}

// Write archives a home to file, with mode 0600. Each store is copied as it is at one
// moment, so a daemon may be running. After an error, file is as it was.
func Write(ctx context.Context, h home.Home, file string) (Summary, error) {
	if _, err := os.Stat(h.Dir); err != nil {
		return Summary{}, fmt.Errorf("there is nothing to back up: %w", err)
	}
	if err := replaceable(file); err != nil {
		return Summary{}, err
	}
	roots, err := local.Roots(h)
	if err != nil {
		return Summary{}, err
	}
	scratch, err := os.MkdirTemp(h.Dir, scratchPrefix)
	if err != nil {
		return Summary{}, err
	}
	defer os.RemoveAll(scratch)
	draft, err := renameio.NewPendingFile(file, renameio.WithStaticPermissions(0o600), renameio.WithTempDir(filepath.Dir(file)))
	if err != nil {
		return Summary{}, fmt.Errorf("write to %s: %w", filepath.Dir(file), errors.Unwrap(err))
	}
	defer draft.Cleanup() //nolint:errcheck // It only removes the draft after a failure.

	packed, _ := gzip.NewWriterLevel(draft, gzip.BestSpeed) // The level is valid.
	w := &writer{tar: tar.NewWriter(packed), scratch: scratch}
	for _, foreign := range append([]string{draft.Name(), file}, roots...) {
		if info, err := os.Stat(foreign); err == nil {
			w.foreign = append(w.foreign, info)
		}
	}
	if err := w.all(ctx, Manifest{Format: format, Version: version.String(), Created: time.Now().UTC(), Home: h.Dir, Workspaces: roots}); err != nil {
		return Summary{}, err
	}
	if err := errors.Join(w.tar.Close(), packed.Close()); err != nil {
		return Summary{}, err
	}
	if w.summary.Bytes, err = draft.Seek(0, io.SeekCurrent); err != nil {
		return Summary{}, err
	}
	return w.summary, draft.CloseAtomicallyReplace()
}

// replaceable keeps a slip of the hand from costing a file that is no backup.
func replaceable(file string) error {
	info, err := os.Stat(file)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular() && (info.Size() == 0 || isArchive(file)) {
		return nil
	}
	return cmp.Or(err, fmt.Errorf("%s exists and is no backup: name a new file, such as chanfleet.tar.gz", file))
}

type writer struct {
	tar     *tar.Writer
	scratch string
	// foreign is what may lie in the home without being part of it: the archive, and workspaces.
	foreign []fs.FileInfo
	summary Summary
}

func (w *writer) all(ctx context.Context, manifest Manifest) error {
	text, err := json.Marshal(manifest)
	if err == nil {
		header := tar.Header{Size: int64(len(text)), ModTime: manifest.Created}
		err = w.entry(manifestName, header.FileInfo(), bytes.NewReader(text))
	}
	for _, root := range manifest.Workspaces {
		for _, name := range workspaceFiles() {
			err = errors.Join(err, w.file(path.Join(workspacesDir, home.WorkspaceID(root), name), filepath.Join(root, name)))
		}
	}
	if err != nil {
		return err
	}
	return w.folder(ctx, manifest.Home, "")
}

// folder follows links, since settings are often links into a folder of dotfiles.
func (w *writer) folder(ctx context.Context, top, dir string) error {
	entries, err := os.ReadDir(filepath.Join(top, dir))
	if err != nil {
		return unlessGone(err)
	}
	// A git repository's objects go last, so that they include all that the rest names.
	if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return e.Name() == "objects" }); i >= 0 {
		entries = slices.Concat(entries[:i], entries[i+1:], entries[i:i+1])
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		source := filepath.Join(top, name)
		info, err := os.Stat(source)
		switch {
		case err != nil:
			err = unlessGone(err)
		case transient(name), slices.ContainsFunc(w.foreign, func(other fs.FileInfo) bool { return os.SameFile(info, other) }):
		case info.IsDir():
			if err = w.tar.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: path.Join(homeDir, name) + "/", Mode: 0o700, ModTime: info.ModTime()}); err == nil {
				err = w.folder(ctx, top, name)
			}
		case isStore(name):
			err = w.store(name, filepath.Dir(source))
		default:
			err = w.file(path.Join(homeDir, name), source)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// unlessGone passes over a file that was removed since it was listed.
func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (w *writer) store(name, dir string) error {
	copied := filepath.Join(w.scratch, store.FileName)
	if err := store.Copy(dir, copied); err != nil {
		return err
	}
	w.summary.Stores++
	return errors.Join(w.file(path.Join(homeDir, name), copied), os.Remove(copied))
}

func (w *writer) file(name, source string) error {
	if info, err := os.Stat(source); err != nil || !info.Mode().IsRegular() { // Opening a pipe would hang.
		return unlessGone(err)
	}
	file, err := os.Open(source)
	if err != nil {
		return unlessGone(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	w.summary.Files++
	if err := w.entry(name, info, file); err != nil {
		return fmt.Errorf("archive %s: %w", source, err)
	}
	return nil
}

// entry leaves out what is appended meanwhile.
func (w *writer) entry(name string, info fs.FileInfo, content io.Reader) error {
	header := &tar.Header{Name: name, Mode: int64(0o600 | info.Mode()&0o100), Size: info.Size(), ModTime: info.ModTime()}
	if err := w.tar.WriteHeader(header); err != nil {
		return err
	}
	_, err := io.CopyN(w.tar, content, info.Size())
	return err
}

package backup

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/chanfleet/chanfleet/internal/cli/local"
	"github.com/chanfleet/chanfleet/internal/cli/relocate"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/store"
)

const maxManifest = 1 << 20

var errNoBackup = errors.New("it is not a file that `channel backup` wrote")

// reader is an archive whose manifest has been read.
type reader struct {
	Manifest
	unpacked *gzip.Reader
	tar      *tar.Reader
}

func newReader(file io.Reader) (r reader, err error) {
	if r.unpacked, err = gzip.NewReader(file); err != nil {
		return r, errNoBackup
	}
	r.tar = tar.NewReader(r.unpacked)
	header, err := r.tar.Next()
	switch {
	case err != nil || header.Name != manifestName || json.NewDecoder(io.LimitReader(r.tar, maxManifest)).Decode(&r.Manifest) != nil:
		return r, fmt.Errorf("%w, or is damaged", errNoBackup)
	case r.Format != format:
		return r, fmt.Errorf("it was written by Chanfleet %s, in a format that this one does not know: upgrade Chanfleet", r.Version)
	}
	return r, nil
}

func isArchive(name string) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = newReader(file)
	return !errors.Is(err, errNoBackup)
}

// Staged is an archive that is unpacked beside the home's files, and found to be sound.
type Staged struct {
	Manifest
	into home.Home
	dir  string
}

// Stage unpacks and checks an archive, and changes nothing that is in use. The caller
// closes the result.
func Stage(ctx context.Context, h home.Home, name string) (*Staged, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	archive, err := newReader(file)
	if err != nil {
		return nil, err
	}
	s := &Staged{Manifest: archive.Manifest, into: h}
	if err = os.MkdirAll(h.Dir, 0o700); err == nil {
		s.dir, err = os.MkdirTemp(h.Dir, scratchPrefix)
	}
	if err != nil {
		return nil, err
	}
	if err = s.unpack(ctx, archive); err == nil {
		err = s.prepareStores()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close removes what was not put in place.
func (s *Staged) Close() error { return os.RemoveAll(s.dir) }

// Home is the archive's, as it is staged.
func (s *Staged) Home() home.Home {
	return home.Home{Dir: filepath.Join(s.dir, homeDir), Qwen: s.into.Qwen}
}

func (s *Staged) unpack(ctx context.Context, archive reader) error {
	for ctx.Err() == nil {
		header, err := archive.tar.Next()
		if errors.Is(err, io.EOF) {
			// The checksum of the whole comes after the last entry.
			_, err = io.Copy(io.Discard, archive.unpacked)
			return damaged(err)
		}
		if err == nil {
			err = s.extract(header, archive.tar)
		}
		if err != nil {
			return damaged(err)
		}
	}
	return ctx.Err()
}

// damaged tells the archive's faults from the disk's.
func damaged(err error) error {
	if _, disk := errors.AsType[*fs.PathError](err); err == nil || disk {
		return err
	}
	return fmt.Errorf("it is damaged (%w): use another copy", err)
}

// extract makes no links, so a local name cannot lead out of the folder.
func (s *Staged) extract(header *tar.Header, content io.Reader) error {
	target := filepath.Join(s.dir, header.Name)
	switch {
	case !filepath.IsLocal(header.Name), header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeDir:
		return fmt.Errorf("the entry %q does not belong in a backup", header.Name)
	case header.Typeflag == tar.TypeDir:
		return os.MkdirAll(target, 0o700)
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600|header.FileInfo().Mode()&0o100)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	// Files expire by their time.
	return cmp.Or(err, errors.Join(file.Close(), os.Chtimes(target, header.ModTime, header.ModTime)))
}

func (s *Staged) prepareStores() error {
	dirs, err := local.States(s.Home())
	for _, dir := range dirs {
		err = errors.Join(err, local.WithStore(dir, store.Guest, func(db *store.DB) error {
			if err := db.Check(); err != nil {
				return err
			}
			return db.Write(turn.MarkRestored)
		}))
		if err == nil && s.Manifest.Home != s.into.Dir {
			err = relocate.Rehome(dir, s.into)
		}
	}
	return err
}

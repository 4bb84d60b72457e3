// Package filestore holds a workspace's files in transit, each in a folder of its
// own, within a limit on their age and total size.
package filestore

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/google/renameio/v2"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/store"
)

const (
	// MaxFileSize caps a file in either direction; most platforms allow less.
	MaxFileSize = 100 << 20
	// MaxTotalSize caps the files of one direction.
	MaxTotalSize = 2 << 30
	maxNameBytes = 120
)

// Store holds the files of one direction. It is safe for concurrent use.
type Store struct {
	dir   string
	keep  time.Duration
	limit int64

	mu sync.Mutex
	// total is the size of all files, or -1 until they have been counted.
	total int64
}

// New returns the store in dir, whose files are kept for that long and up to limit bytes.
func New(dir string, keep time.Duration, limit int64) *Store {
	return &Store{dir: dir, keep: keep, limit: limit, total: -1}
}

// Path is the same for the same key, so a restart finds what was downloaded.
func (s *Store) Path(name string, key ...string) string {
	sum := sha256.Sum256([]byte(store.Key(key...)))
	return filepath.Join(s.dir, hex.EncodeToString(sum[:8]), SafeName(name))
}

// Find returns the file that was saved under the same key as path, whatever its name.
func Find(path string) (found string, ok bool) {
	entries, _ := os.ReadDir(filepath.Dir(path)) // There is no folder until something is saved.
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") { // Those are half written.
			return filepath.Join(filepath.Dir(path), entry.Name()), true
		}
	}
	return "", false
}

// SafeName keeps what is harmless in a path, a prompt and a shell.
func SafeName(name string) string {
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, name[strings.LastIndexAny(name, `/\`)+1:])
	if len(name) > maxNameBytes {
		name = strings.ToValidUTF8(name[len(name)-maxNameBytes:], "") // The end has the extension.
	}
	if name = strings.TrimLeft(name, ".-"); name == "" {
		return "file"
	}
	return name
}

// TooLarge is the error for a file over this many bytes.
type TooLarge int64

func (limit TooLarge) Error() string {
	return fmt.Sprintf("it is larger than %s", humanize.IBytes(uint64(limit)))
}

// Save writes a whole file or none, at a path from Path. The oldest files make room.
func (s *Store) Save(path string, content io.Reader, limit int64) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // Expiry removes what is left.
	size, err := io.Copy(file, io.LimitReader(content, limit+1))
	if err != nil {
		return err
	}
	if size > limit {
		return TooLarge(limit)
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.total < 0 || s.total+size > s.limit {
		return s.expireLocked(time.Now())
	}
	s.total += size
	return nil
}

// Describe returns a stored file with its type by content, since names can lie.
func Describe(path string) (chat.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return chat.File{}, err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, 512))
	if err != nil {
		return chat.File{}, err
	}
	size, err := file.Seek(0, io.SeekEnd)
	mime, _, _ := strings.Cut(http.DetectContentType(head), ";")
	return chat.File{Path: path, Name: filepath.Base(path), MIME: mime, Size: size}, err
}

// Expire deletes old files, and the oldest beyond the limit.
func (s *Store) Expire(now time.Time) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.expireLocked(now)
}

func (s *Store) expireLocked(now time.Time) error {
	type folder struct {
		path    string
		changed time.Time
		size    int64
	}
	var folders []folder
	err := filepath.Walk(s.dir, func(path string, info fs.FileInfo, err error) error {
		switch {
		case err != nil, path == s.dir: // It may not exist, or have just been renamed.
		case filepath.Dir(path) == s.dir:
			folders = append(folders, folder{path: path, changed: info.ModTime()})
		default:
			folders[len(folders)-1].size += info.Size()
		}
		return nil
	})
	slices.SortFunc(folders, func(a, b folder) int { return b.changed.Compare(a.changed) })
	var newer int64
	s.total = 0
	for _, f := range folders {
		if newer += f.size; now.Sub(f.changed) > s.keep || newer > s.limit {
			err = errors.Join(err, os.RemoveAll(f.path))
		} else {
			s.total = newer
		}
	}
	return err
}

// Package media moves files between chats and the agent.
package media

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
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/google/renameio/v2"

	"github.com/chanfleet/chanfleet/worker/store"
)

const (
	// Files to send last as long as the outbox keeps their replies.
	keepReceived, keepSent = 7 * 24 * time.Hour, 30 * 24 * time.Hour
	maxShelfSize           = 2 << 30
	maxNameBytes           = 120
)

// Shelf is the folder that holds a workspace's files in transit, each in a folder
// of its own.
type Shelf string

type direction string

const (
	received direction = "in"
	sent     direction = "out"
)

// path is the same for the same key, so a restart finds what was downloaded.
func (s Shelf) path(way direction, name string, key ...string) string {
	sum := sha256.Sum256([]byte(store.Key(key...)))
	return filepath.Join(string(s), string(way), hex.EncodeToString(sum[:8]), safeName(name))
}

// safeName keeps what is harmless in a path, a prompt and a shell.
func safeName(name string) string {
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

// tooLarge is the error for a file over this many bytes.
type tooLarge int64

func (limit tooLarge) Error() string {
	return fmt.Sprintf("it is larger than %s", humanize.IBytes(uint64(limit)))
}

// save writes a whole file or none.
func save(path string, content io.Reader, limit int64) error {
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
		return tooLarge(limit)
	}
	return file.CloseAtomicallyReplace()
}

// inspect returns a file's size and its type by content; names can lie.
func inspect(path string) (size int64, mime string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, "", err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, 512))
	if err != nil {
		return 0, "", err
	}
	size, err = file.Seek(0, io.SeekEnd)
	mime, _, _ = strings.Cut(http.DetectContentType(head), ";")
	return size, mime, err
}

// Expire deletes old files, and the oldest beyond the size limit of each direction.
func (s Shelf) Expire(now time.Time) error {
	return errors.Join(s.expire(received, now.Add(-keepReceived)), s.expire(sent, now.Add(-keepSent)))
}

func (s Shelf) expire(way direction, before time.Time) error {
	type folder struct {
		path    string
		changed time.Time
		size    int64
	}
	var folders []folder
	root := filepath.Join(string(s), string(way))
	err := filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		switch {
		case err != nil, path == root: // It may not exist, or have just been renamed.
		case filepath.Dir(path) == root:
			folders = append(folders, folder{path: path, changed: info.ModTime()})
		default:
			folders[len(folders)-1].size += info.Size()
		}
		return nil
	})
	slices.SortFunc(folders, func(a, b folder) int { return b.changed.Compare(a.changed) })
	var total int64
	for _, f := range folders {
		if total += f.size; f.changed.Before(before) || total > maxShelfSize {
			err = errors.Join(err, os.RemoveAll(f.path))
		}
	}
	return err
}

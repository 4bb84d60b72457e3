// Package settings reads, validates and edits settings files. It knows the keys
// from package catalog, and nothing of workspaces or trust.
//
// A fault is kept as small as it can be: one in a channel's entry concerns that
// channel alone. No message ever holds the value of a secret.
package settings

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the largest settings or dotenv file that is read, in bytes.
const MaxSize = 1 << 20

// Source is the content of a file at one moment. A missing file has no Data.
type Source struct {
	Path string
	Data []byte
	// Fault says why a file that exists could not be read.
	Fault string
}

// Read returns what is at path now.
func Read(path string) Source {
	data, err := read(path)
	if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return Source{Path: path, Data: data}
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("cannot be read: %w; check its owner and mode", inner.Err)
	}
	return Source{Path: path, Fault: err.Error()}
}

func read(path string) ([]byte, error) {
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir() && filepath.Base(path) == ".env":
		return nil, fs.ErrNotExist // A Python virtual environment.
	case !info.Mode().IsRegular():
		return nil, errors.New("is not a regular file; replace it with one")
	}
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if len(data) > MaxSize {
		return nil, errors.New("is larger than the limit of 1 MiB; shorten it")
	}
	return data, err
}

// Same reports whether both have the same content.
func (s Source) Same(other Source) bool {
	return s.Fault == other.Fault && bytes.Equal(s.Data, other.Data)
}

// Revision identifies the content.
func (s Source) Revision() string {
	sum := sha256.Sum256(s.Data)
	return hex.EncodeToString(sum[:16])
}

// Blank reports whether the file is missing or holds only white space.
func (s Source) Blank() bool {
	text, err := s.text()
	return err == nil && len(bytes.TrimSpace(text)) == 0
}

// text returns the content as UTF-8 with Unix line ends.
func (s Source) text() ([]byte, error) {
	if s.Fault != "" {
		return nil, Problem{File: s.Path, Message: s.Fault}
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), s.Data)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		return nil, Problem{File: s.Path, Message: notUTF8}
	}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(text, []byte("\r"), []byte("\n")), nil
}

const notUTF8 = "is not UTF-8 text; save it as UTF-8"

// Write replaces the file at once, with mode 0600. If Path is a symbolic link,
// the link stays and its target is replaced.
func (s Source) Write() error {
	path, err := filepath.EvalSymlinks(s.Path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, linkErr := os.Readlink(s.Path); linkErr == nil {
			return fmt.Errorf("%s is a link to a file that does not exist: create that file or remove the link", s.Path)
		}
		path, err = s.Path, os.MkdirAll(filepath.Dir(s.Path), 0o700)
	}
	if err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // It only removes the temporary file after a failure.
	if _, err := file.Write(s.Data); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

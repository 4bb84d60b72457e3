package trail

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// maxLine is far above any line that a Writer makes.
const maxLine = 64 << 10

// Reader reads one workspace's trail from its oldest entry, and goes on across
// rotations. It is not safe for concurrent use.
type Reader struct {
	dir string
	// file is the newest one read, and offset the end of its last whole line.
	file   *os.File
	offset int64
}

// NewReader reads the state folder dir, which need not exist yet.
func NewReader(dir string) *Reader { return &Reader{dir: dir} }

// Read passes on the entries written since the last call. It skips damaged lines.
func (r *Reader) Read(each func(Entry)) error {
	// In this order, a rotation between the two shows one file twice and hides none.
	current, errCurrent := openIfThere(filepath.Join(r.dir, FileName))
	old, errOld := openIfThere(filepath.Join(r.dir, OldFileName))
	err := errors.Join(errCurrent, errOld, r.drain(each))
	if sameFile(current, r.file) {
		_ = old.Close() // It was read before the current one.
		old = nil
	}
	for _, file := range []*os.File{old, current} {
		if err != nil || file == nil || sameFile(file, r.file) {
			_ = file.Close()
			continue
		}
		r.Close()
		r.file, r.offset = file, 0
		err = r.drain(each)
	}
	return err
}

func (r *Reader) drain(each func(Entry)) error {
	if r.file == nil {
		return nil
	}
	info, err := r.file.Stat()
	if err != nil || info.Size() == r.offset {
		return err
	}
	if info.Size() < r.offset {
		r.offset = 0 // Someone has emptied it.
	}
	lines := bufio.NewReaderSize(io.NewSectionReader(r.file, r.offset, info.Size()-r.offset), maxLine)
	for {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			return nil // A last line without its end is still being written.
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		r.offset += int64(len(line))
		if entry := (Entry{}); json.Unmarshal(line, &entry) == nil && entry.Step != "" {
			each(entry)
		}
	}
}

// Close releases the open file.
func (r *Reader) Close() { _ = r.file.Close() }

func openIfThere(path string) (*os.File, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return file, err
}

func sameFile(a, b *os.File) bool {
	infoA, errA := a.Stat()
	infoB, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

package filestore_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/worker/flow/filestore"
)

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestFilesExpire(t *testing.T) {
	files := filestore.New(t.TempDir(), time.Hour, 100)
	path := files.Path("a.txt", "1")
	if err := files.Save(path, strings.NewReader("a"), 1); err != nil {
		t.Fatal(err)
	}
	for _, age := range []time.Duration{time.Minute, 2 * time.Hour} {
		if err := files.Expire(time.Now().Add(age)); err != nil || exists(path) != (age < time.Hour) {
			t.Errorf("after %s: there %v, %v", age, exists(path), err)
		}
	}
}

func TestTheLimitHoldsAfterEachSave(t *testing.T) {
	files := filestore.New(t.TempDir(), time.Hour, 25)
	var paths []string
	for i := range 5 {
		path := files.Path("file", strconv.Itoa(i))
		saved := time.Now().Add(time.Duration(i-10) * time.Second)
		if err := errors.Join(files.Save(path, strings.NewReader("0123456789"), 10), os.Chtimes(filepath.Dir(path), saved, saved)); err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path)
		for j, path := range paths {
			if exists(path) != (j >= i-1) {
				t.Errorf("after save %d, file %d is there: %v", i, j, exists(path))
			}
		}
	}
}

func TestRefusedContentLeavesNoFile(t *testing.T) {
	found := errors.New("found")
	for want, content := range map[error]io.Reader{
		filestore.TooLarge(20): strings.NewReader(strings.Repeat("x", 21)),
		found:                  redact.Forbid(iotest.OneByteReader(strings.NewReader("a canary-secret b")), []string{"canary-secret"}, found),
	} {
		files := filestore.New(t.TempDir(), time.Hour, 100)
		path := files.Path("file", "key")
		if err := files.Save(path, content, 20); !errors.Is(err, want) || exists(path) {
			t.Errorf("got %v, want %v and no file", err, want)
		}
	}
}

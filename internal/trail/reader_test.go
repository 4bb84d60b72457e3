package trail

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReaderSeesEachEntryOnceAcrossRotations(t *testing.T) {
	dir := t.TempDir()
	current := filepath.Join(dir, FileName)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	write := func(text string) {
		file, err := os.OpenFile(current, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		must(err)
		_, err = file.WriteString(text)
		must(err)
		must(file.Close())
	}
	add := func(id string) { write(`{"step":"queued","message":"` + id + "\"}\n") }
	rotate := func() { must(os.Rename(current, filepath.Join(dir, OldFileName))) }
	reader := NewReader(dir)
	defer reader.Close()

	for _, step := range []struct {
		name, want string
		change     func()
	}{
		{"no file", "", func() {}},
		{"both files", "ab", func() { add("a"); rotate(); add("b") }},
		{"nothing new", "", func() {}},
		{"half a line", "", func() { write(`{"step":"queued",`) }},
		{"its other half", "c", func() { write(`"message":"c"}` + "\n") }},
		{"damage", "d", func() { write("oops\n" + strings.Repeat("x", 3*maxLine) + "\n"); add("d") }},
		{"a rotation", "ef", func() { add("e"); rotate(); add("f") }},
		{"half a rotation", "g", func() { add("g"); rotate() }},
		{"two rotations", "hi", func() { add("h"); rotate(); add("i") }},
		{"emptied", "", func() { must(os.Truncate(current, 0)) }},
		{"written again", "j", func() { add("j") }},
	} {
		step.change()
		got := ""
		must(reader.Read(func(e Entry) { got += e.Message }))
		if got != step.want {
			t.Errorf("%s: read %q, want %q", step.name, got, step.want)
		}
	}
}

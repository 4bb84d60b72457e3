package mountns_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/workspace/agent/launch/mountns"
)

func TestAViewsMounts(t *testing.T) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	at := func(name string) string { return filepath.Join(top, name) }
	if err := errors.Join(err, os.MkdirAll(at("a/home/in"), 0o700), os.WriteFile(at("a/home/file"), nil, 0o600),
		os.Symlink("a/home", at("link")), os.Symlink("loop", at("loop"))); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		build func(*mountns.View)
		want  []string
	}{
		"the folders above are pinned":     {func(*mountns.View) {}, nil},
		"a restriction brings nothing out": {func(v *mountns.View) { v.Restrict(mountns.ReadOnly, at("a/home/file")) }, nil},
		"a grant does":                     {func(v *mountns.View) { v.Grant(mountns.ReadOnly, at("a/home/in")) }, []string{"a/home/in read-only"}},
		"but not of the same path":         {func(v *mountns.View) { v.Grant(mountns.Writable, at("a/home")) }, nil},
		"nor by a link that may be new":    {func(v *mountns.View) { v.Grant(mountns.Writable, at("link/in")) }, nil},
		"what is missing is left out":      {func(v *mountns.View) { v.Restrict(mountns.Hidden, at("none"), "", "relative") }, nil},
		"a loop ends":                      {func(v *mountns.View) { v.Restrict(mountns.Hidden, at("loop")) }, []string{"loop read-only"}},
		"a restricted link is fixed, and can be trusted": {func(v *mountns.View) {
			v.Restrict(mountns.Hidden, at("link"))
			v.Grant(mountns.ReadOnly, at("link/in"))
		}, []string{"a/home/in read-only", "link read-only"}},
	} {
		var view mountns.View
		view.Restrict(mountns.Hidden, at("a/home"))
		c.build(&view)
		var got []string
		for _, m := range view.Mounts() {
			if name, inside := strings.CutPrefix(m.Path, top+"/"); inside {
				got = append(got, name+" "+[]string{"writable", "read-only", "private", "hidden"}[m.Access])
			}
		}
		if want := append([]string{"a writable", "a/home hidden"}, c.want...); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

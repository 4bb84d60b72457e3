package command_test

import (
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/worker/flow/command"
)

func TestFind(t *testing.T) {
	table := command.Table{{Name: "clear", Aliases: []string{"new"}}, {Name: "approve-always"}}
	for text, want := range map[string]string{
		"/clear":               "clear:",
		"  /NEW  confirm \n":   "clear:confirm",
		"/approve_always\na b": "approve-always:a b",
		"/clearly":             ":",
		"/clear/cache":         ":",
		"/ clear":              ":",
		"／clear":               "clear:",
		"please /clear":        ":",
	} {
		if spec, args, _ := table.Find(text); spec.Name+":"+args != want {
			t.Errorf("%q: got %s:%s, want %s", text, spec.Name, args, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{"/a b", "/", "/etc/hosts", "/\xff", "/a\u00a0b"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		name, args, ok := command.Parse(text)
		if !ok {
			return
		}
		if again, sameArgs, _ := command.Parse("/" + name + " " + args); again != name || sameArgs != args || !strings.Contains(text, args) {
			t.Errorf("%q gave %q and %q", text, name, args)
		}
	})
}

package lang

import (
	"encoding/json"
	"errors"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// sourceTexts finds the bot's words, with a place where each stands: the literals that are
// given to T, lang.Text, lang.M or a command call's Say, and the help of command rows.
func sourceTexts(t *testing.T) map[string]token.Position {
	t.Helper()
	found, positions := map[string]token.Position{}, token.NewFileSet()
	note := func(text ast.Expr) {
		info := types.Info{Types: map[ast.Expr]types.TypeAndValue{}}
		if types.CheckExpr(positions, nil, token.NoPos, text, &info) == nil && info.Types[text].Value != nil {
			found[constant.StringVal(info.Types[text].Value)] = positions.Position(text.Pos())
		}
	}
	visit := func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.CallExpr:
			if name := types.ExprString(node.Fun); strings.HasSuffix(name, ".T") || name == "lang.Text" || name == "lang.M" || strings.HasSuffix(name, "call.Say") {
				note(node.Args[0])
			}
		case *ast.KeyValueExpr:
			if types.ExprString(node.Key) == "Help" {
				note(node.Value)
			}
		}
		return true
	}
	read := func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
		if err == nil {
			ast.Inspect(file, visit)
		}
		return err
	}
	if err := errors.Join(filepath.WalkDir("../../worker", read), filepath.WalkDir("../../workspace/agent", read)); err != nil {
		t.Fatal(err)
	}
	return found
}

var verbPattern = regexp.MustCompile(`%(?:\[(\d+)\])?[-+# 0-9.]*([a-zA-Z%])`)

// verbs maps the number of each argument that a format uses to its verb.
func verbs(format string) map[int]string {
	used, next := map[int]string{}, 1
	for _, match := range verbPattern.FindAllStringSubmatch(format, -1) {
		if index, err := strconv.Atoi(match[1]); err == nil {
			next = index
		}
		if match[2] != "%" {
			used[next] = match[2]
			next++
		}
	}
	return used
}

func TestEveryTextIsTranslatedWithItsArguments(t *testing.T) {
	source := sourceTexts(t)
	for english, place := range source {
		if translated, ok := chinese()[english]; !ok {
			t.Errorf("%s: no translation of %q", place, english)
		} else if !maps.Equal(verbs(english), verbs(translated)) {
			t.Errorf("%s: %q does not take the arguments of %q", place, translated, english)
		}
	}
	names, _ := fs.Glob(files, "*/*.json")
	for _, name := range names {
		var texts map[string]string
		content, _ := files.ReadFile(name)
		if err := json.Unmarshal(content, &texts); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		for english := range texts {
			if _, ok := source[english]; !ok {
				t.Errorf("%s: nothing says %q", name, english)
			}
		}
	}
}

// Package gittest makes git repositories for tests.
package gittest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Folder returns a new canonical folder.
func Folder(t testing.TB) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// Repository returns a repository on the branch main, with one commit of what the script makes.
func Repository(t testing.TB, script string) string {
	t.Helper()
	dir := Folder(t)
	Shell(t, dir, "git init -q -b main\n"+script+"\ngit add -A; git commit -q --allow-empty -m Start")
	return dir
}

// Shell runs a script in a folder, and returns its trimmed output. Git has none of the developer's settings there.
func Shell(t testing.TB, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", "umask 022\n"+script)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=gc.auto", "GIT_CONFIG_VALUE_0=0",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// Instrument makes a repository name a program in each place where git takes one, for all
// its files, and returns a check that none has run.
func Instrument(t testing.TB, dir string) (check func()) {
	t.Helper()
	outside := Folder(t)
	Shell(t, dir, `program=`+outside+`/program
		printf '#!/bin/sh\necho "$0 $*" >>`+outside+`/ran\n' >$program; chmod +x $program
		for key in core.fsmonitor core.pager filter.x.clean filter.x.smudge diff.x.textconv diff.x.command diff.external merge.x.driver gpg.program; do
			git config $key "$program $key"
		done
		git config commit.gpgSign true
		mkdir -p .git/hooks .git/info
		for hook in post-index-change post-checkout post-merge pre-commit pre-merge-commit reference-transaction; do
			cp $program .git/hooks/$hook
		done
		echo '* diff=x merge=x
*.filtered filter=x' >.git/info/attributes`)
	return func() {
		t.Helper()
		if ran, err := os.ReadFile(filepath.Join(outside, "ran")); err == nil {
			t.Errorf("the repository's programs ran:\n%s", ran)
		}
	}
}

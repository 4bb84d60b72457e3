package e2e_test

import (
	"testing"

	"github.com/chanfleet/chanfleet/test/rig"
)

func TestTheChatSaysWhatGitCannotTakeAlong(t *testing.T) {
	f, bot, sh := startInGit(t, rig.Keys{"multiSession": true})
	p := bot.Person(1)
	p.Ask("/session new fix --worktree", "Started")
	sh("cd .chanfleet/worktrees/*; git init -q app; touch app/a")
	p.Ask("/diff all", "app/ (a repository of its own")
	contains(t, p.Ask("/session merge fix", "was not merged").Text, "app/", "add it as a submodule")

	sh("cd .chanfleet/worktrees/*; rm -rf app/.git; git checkout -qb feature; git add -A; git commit -qm App")
	p.Ask("/session close fix", "Its commits stay")
	p.Ask("/session merge fix", "Merged")
	equal(t, "the workspace", sh("ls app"), "a")

	hold(f, p, "busy")
	sh("rm -rf .git app")
	f.Agent.Open("busy")
	p.Sees("1 file, +0 −0")
	contains(t, p.Ask("/undo", "Undone").Text, "app/a", "removed .git")
	equal(t, "the workspace", sh("ls app"), "a")
}

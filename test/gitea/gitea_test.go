//go:build gitea

package gitea_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
)

const (
	repository = "/repos/" + owner + "/app"
	hookSecret = "canary-hook-0123456789"
)

// directive has the agent answer with "done" and a name.
func directive(name string) string { return scripted.Do("say", "done "+name) }

func request(name string) string { return "@" + bot + " " + directive(name) }

func comments(issue int) string { return fmt.Sprintf("%s/issues/%d/comments", repository, issue) }

func (s *server) open(body string) int {
	s.T.Helper()
	return s.create(repository+"/issues", rig.Keys{"title": "Crash on start", "body": body}).Number
}

func (s *server) comment(issue int, body string) post {
	s.T.Helper()
	return s.create(comments(issue), rig.Keys{"body": body})
}

// answers counts the bot's comments that contain a text.
func (s *server) answers(issue int, text string) (count int) {
	s.T.Helper()
	var all []post
	s.Must(json.Unmarshal(s.call(owner, http.MethodGet, comments(issue), nil), &all))
	for _, c := range all {
		if c.User.Login == bot && strings.Contains(c.Body, text) {
			count++
		}
	}
	return count
}

func (s *server) awaitAnswer(issue int, text string) {
	s.T.Helper()
	s.Eventually(fmt.Sprintf("%q in #%d", text, issue), func() bool {
		time.Sleep(100 * time.Millisecond) // A busier loop would slow the server down.
		return s.answers(issue, text) > 0
	})
}

// awaitOnce waits for the answer to a request, and returns its only prompt.
func (s *server) awaitOnce(issue int, name string) string {
	s.T.Helper()
	s.awaitAnswer(issue, "done "+name)
	prompts := s.Agent.Prompts(directive(name))
	if answers := s.answers(issue, "done "+name); len(prompts) != 1 || answers != 1 {
		s.T.Fatalf("%s ran %d times, and was answered %d times", name, len(prompts), answers)
	}
	return prompts[0].Text
}

func (s *server) wantIn(text string, wants ...string) {
	s.T.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			s.T.Errorf("%q is not in %q", want, text)
		}
	}
}

// start runs a daemon for a private repository. Its issue 1 is the webhook's target.
func start(t *testing.T) *server {
	f := rig.New(t)
	s := startGitea(t, f)
	s.create("/user/repos", rig.Keys{"name": "app", "private": true, "auto_init": true})
	for _, name := range []string{bot, maintainer} {
		s.call(owner, http.MethodPut, repository+"/collaborators/"+name, rig.Keys{"permission": "write"})
	}
	s.open("Reports go here.")
	f.Hide(hookSecret)
	f.Channels["forge"] = rig.Keys{
		"type": "github", "baseUrl": s.api, "token": s.tokens[bot], "pollInterval": 250, "cwd": f.Workspaces[0], "allowedUsers": []string{owner},
		"webhooks": rig.Keys{"sources": rig.Keys{"repo": rig.Keys{
			"secret": hookSecret, "targets": rig.Keys{"reports": rig.Keys{"chatId": owner + "/app", "threadId": "issue:1", "isGroup": true}},
		}}},
	}
	f.Start()
	f.Eventually("the answer to a command", func() bool { // What the first poll finds is backlog, and gets none.
		s.comment(1, "@"+bot+" /status")
		time.Sleep(time.Second)
		return s.answers(1, "") > 0
	})
	return s
}

// The steps share one server, which takes seconds to set up.
func TestGitea(t *testing.T) {
	s := start(t)
	for _, step := range []struct {
		name string
		run  func(*server)
	}{{"issue", issueAndComment}, {"pull request", pullRequest}, {"restart", restart}, {"webhook", webhookDoesNotLoop}} {
		t.Log(step.name)
		step.run(s)
	}
}

func issueAndComment(s *server) {

	issue := s.open("@" + bot + " look at this")
	s.awaitAnswer(issue, "")
	s.wantIn(s.Agent.Await("look at this").Text, "Gitea issue", "Crash on start")
	s.comment(issue, request("comment"))
	s.awaitOnce(issue, "comment")
}

func pullRequest(s *server) {
	s.create(repository+"/contents/main.go", rig.Keys{"content": []byte("package main\n\nfunc main() {}\n"), "new_branch": "fix"})
	pull := s.create(repository+"/pulls", rig.Keys{"title": "Mend the crash", "head": "fix", "base": "main"}).Number
	s.comment(pull, request("pull"))
	s.wantIn(s.awaitOnce(pull, "pull"), "Gitea pull request", "Mend the crash")
	reviews := fmt.Sprintf("%s/pulls/%d/reviews", repository, pull)
	for range 2 { // They fill the first page.
		s.create(reviews, rig.Keys{"event": "COMMENT", "body": "Reading."})
	}
	s.create(reviews, rig.Keys{"event": "COMMENT", "body": request("review"), "comments": []rig.Keys{
		{"path": "main.go", "new_position": 3, "body": request("line")},
	}})
	s.awaitOnce(pull, "review")
	s.wantIn(s.awaitOnce(pull, "line"), "main.go:3")
}

// restart has more threads wait than a page holds, and someone else edit one request.
func restart(s *server) {
	issues := []int{s.open("One."), s.open("Two."), s.open("Three.")}
	s.Stop()
	edited := s.comment(issues[0], "@"+bot+" hello")
	for i, issue := range issues {
		s.comment(issue, request(fmt.Sprint("down", i)))
	}
	time.Sleep(4 * time.Second) // An edit shows only in the time that has passed since.
	s.call(maintainer, http.MethodPatch, fmt.Sprintf("%s/issues/comments/%d", repository, edited.ID), rig.Keys{"body": request("edit")})
	s.Start()
	for i, issue := range issues {
		s.awaitOnce(issue, fmt.Sprint("down", i))
	}
	s.awaitAnswer(issues[0], "it may have been edited")
	if ran := s.Agent.Prompts(directive("edit")); len(ran) > 0 {
		s.T.Error("someone else's edit ran as the owner")
	}
	s.awaitOnce(2, "comment") // Nothing from before has run again.
}

func webhookDoesNotLoop(s *server) {
	s.create(repository+"/hooks", rig.Keys{"type": "gitea", "active": true, "events": []string{"issue_comment"}, "config": rig.Keys{
		"url": s.URL + "/channels/forge/webhooks/repo", "content_type": "json", "secret": hookSecret,
	}})
	// Gitea has queued the bot's answer for the webhook by the time that the next comment is written.
	for i := range 3 {
		s.comment(2, scripted.Do("say", fmt.Sprint("hook", i)))
		s.awaitAnswer(1, fmt.Sprint("hook", i))
	}
	if tasks := s.Agent.Prompts("issue_comment.created"); len(tasks) != 3 {
		s.T.Errorf("three comments made %d tasks", len(tasks))
	}
}

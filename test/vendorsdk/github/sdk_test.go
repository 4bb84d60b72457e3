// Package github_test runs go-github against the fake, so that the fake is not only our own belief.
package github_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-github/v93/github"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/forge"
	api "github.com/chanfleet/chanfleet/test/fake/github"
)

func start(t *testing.T, options api.Options) (*api.Server, *github.Client) {
	s := api.Start(options)
	t.Cleanup(s.Close)
	client, err := github.NewClient(github.WithAuthToken(s.Token), github.WithURLs(new(s.URL()+"/"), nil))
	if err != nil {
		t.Fatal(err)
	}
	return s, client
}

func TestConversation(t *testing.T) {
	s, client := start(t, api.Options{})
	ctx, pull := t.Context(), forge.Place("acme/app", "pr", "5")
	check := func(step string, err error, holds bool) {
		t.Helper()
		if err != nil || !holds {
			t.Fatalf("%s: error %v, as expected: %v", step, err, holds)
		}
	}
	say := fake.Inbound{From: s.User(1), In: pull, Text: "why?", Mention: true}
	for range 31 {
		s.Say(say)
	}
	s.Write(say, forge.Detail{Form: forge.Review})
	last := s.Write(say, forge.Detail{Form: forge.OnDiff})
	since := time.Now().Add(-time.Hour)

	me, _, err := client.Users.Get(ctx, "")
	check("user", err, me.GetLogin() == forge.Bot && me.GetID() != 0)
	list, _, err := client.Activity.ListNotifications(ctx, &github.NotificationListOptions{All: true, Participating: true, Since: since})
	check("notifications", err, len(list) == 1 && list[0].GetSubject().GetType() == "PullRequest" && list[0].GetReason() == "mention" &&
		strings.HasSuffix(list[0].GetSubject().GetURL(), "/pulls/5") && list[0].GetRepository().GetFullName() == "acme/app" && list[0].GetUpdatedAt().After(since))
	issue, _, err := client.Issues.Get(ctx, "acme", "app", 5)
	check("issue", err, issue.GetTitle() != "" && issue.GetHTMLURL() != "" && issue.GetNodeID() != "")
	comments, page, err := client.Issues.ListComments(ctx, "acme", "app", 5, &github.IssueListCommentsOptions{Since: &since})
	check("comments", err, len(comments) == 30 && page.NextPage == 2 && comments[0].GetUser().GetLogin() == "user1" &&
		comments[0].GetBody() == "@demo-bot why?" && comments[0].GetCreatedAt().After(since))
	reviews, _, err := client.PullRequests.ListReviews(ctx, "acme", "app", 5, nil)
	check("reviews", err, len(reviews) == 1 && reviews[0].GetSubmittedAt().After(since))
	lines, _, err := client.PullRequests.ListComments(ctx, "acme", "app", 5, nil)
	check("diff comments", err, len(lines) == 1 && lines[0].GetPath() == "main.go" && lines[0].GetLine() == 7)

	reply, _, err := client.PullRequests.CreateCommentInReplyTo(ctx, "acme", "app", 5, "here", lines[0].GetID())
	check("reply", err, reply.GetInReplyTo() == lines[0].GetID())
	_, _, err = client.Issues.CreateComment(ctx, "acme", "app", 5, github.IssueCommentRequest{Body: "because"})
	check("comment", err, len(s.Messages(pull)) == 2)
	_, err = client.Activity.MarkThreadRead(ctx, list[0].GetID())
	check("mark as read", err, s.Acked(last))
}

func TestRateLimits(t *testing.T) {
	for _, quota := range []bool{false, true} {
		s, client := start(t, api.Options{Quota: quota})
		s.Inject(fake.Fault{Kind: fake.RateLimit, Wait: time.Minute})
		_, _, err := client.Users.Get(t.Context(), "")
		if hourly, ok := errors.AsType[*github.RateLimitError](err); ok != quota || ok && !hourly.Rate.Reset.After(time.Now()) {
			t.Errorf("quota %v: %v", quota, err)
		}
		if burst, ok := errors.AsType[*github.AbuseRateLimitError](err); ok == quota || ok && burst.GetRetryAfter() != time.Minute {
			t.Errorf("quota %v: %v", quota, err)
		}
	}
}

package github_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/forge"
	api "github.com/chanfleet/chanfleet/test/fake/github"
	"github.com/chanfleet/chanfleet/worker/adapter/adaptertest"
	"github.com/chanfleet/chanfleet/worker/adapter/github"
	"github.com/chanfleet/chanfleet/worker/chat"
)

func TestContract(t *testing.T) {
	adaptertest.Run(t, adaptertest.Subject{New: github.NewTimed, Start: func() fake.Platform { return api.Start(api.Options{}) }})
}

func TestReviewsAndTheReasonFilter(t *testing.T) {
	t.Parallel()
	s := api.Start(api.Options{})
	r := adaptertest.NewRig(t, github.NewTimed, forge.With(s, forge.Object{"reasonFilter": []string{"mention"}}))
	r.Start()
	s.Write(s.Address(2, "filtered"), forge.Detail{Action: "author"})
	pull := forge.Place("acme/app1", "pr", "5")
	s.Write(fake.Inbound{From: s.User(1), In: pull, Text: "mend these", Mention: true}, forge.Detail{Form: forge.Review})
	if got := r.Next(); got.Text != "mend these" || got.Reply.Thread != pull.Thread {
		t.Errorf("got %+v", got)
	}
}

func TestSpentQuotaWaitsForItsReset(t *testing.T) {
	t.Parallel()
	s := api.Start(api.Options{Quota: true})
	r := adaptertest.NewRig(t, github.NewTimed, s)
	to, _ := r.Open()
	s.Inject(fake.Fault{Kind: fake.RateLimit, Op: fake.Send, Wait: 20 * time.Minute})
	_, err := r.Send(to, chat.Part{Text: "answer"})
	if got := r.WantFault(err, chat.Limited); got.Wait != 20*time.Minute {
		t.Errorf("waits %v", got.Wait)
	}
}

func TestPollIntervalHeaderIsObeyed(t *testing.T) {
	t.Parallel()
	s := api.Start(api.Options{PollSeconds: 1})
	r := adaptertest.NewRig(t, github.NewTimed, s)
	r.Timing.Poll = 0
	began := time.Now()
	r.Start()
	r.Must(s.AwaitCalls(r.Ctx, fake.Receive, 2))
	if took := time.Since(began); took < time.Second {
		t.Errorf("polled again after %v", took)
	}
}

func TestLocalGhIsAskedAgainAfterARejection(t *testing.T) {
	s := api.Start(api.Options{})
	r := adaptertest.NewRig(t, github.NewTimed, forge.With(s, forge.Object{"token": "", "useLocalGh": true}))
	dir := t.TempDir()
	script := "#!/bin/sh\n[ \"$*\" = 'auth token --hostname " + strings.TrimPrefix(s.URL(), "http://") + "' ] && echo $LOGIN\n"
	r.Must(os.WriteFile(filepath.Join(dir, "gh"), []byte(script), 0o700))
	t.Setenv("PATH", dir)
	t.Setenv("LOGIN", "stale")
	r.Build()
	_, err := r.Adapter.Connect(r.Ctx)
	if r.WantFault(err, chat.Unauthorized); !strings.Contains(err.Error(), "gh auth login") {
		t.Errorf("no remedy in %q", err)
	}
	t.Setenv("LOGIN", s.Token)
	_, err = r.Adapter.Connect(r.Ctx)
	r.Must(err)
}

func TestUnusableCredentialsAreExplained(t *testing.T) {
	for options, want := range map[string]string{
		`{}`:                       "useLocalGh",
		`{"token":"github_pat_1"}`: "classic",
		`{"useLocalGh":true,"baseUrl":"http://github.example"}`: "https",
	} {
		if _, err := github.New(chat.Config{Options: []byte(options)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", options, err)
		}
	}
}

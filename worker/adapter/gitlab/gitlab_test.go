package gitlab_test

import (
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/forge"
	api "github.com/chanfleet/chanfleet/test/fake/gitlab"
	"github.com/chanfleet/chanfleet/worker/adapter/adaptertest"
	"github.com/chanfleet/chanfleet/worker/adapter/gitlab"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/render"
)

func TestContract(t *testing.T) {
	adaptertest.Run(t, adaptertest.Subject{New: gitlab.NewTimed, Start: func() fake.Platform { return api.Start(api.Options{}) }})
}

func start(t *testing.T, settings forge.Object) (*adaptertest.Rig, *api.Server) {
	t.Parallel()
	s := api.Start(api.Options{})
	r := adaptertest.NewRig(t, gitlab.NewTimed, forge.With(s, settings))
	r.Start()
	return r, s
}

func TestInternalNoteIsNeverAnsweredInPublic(t *testing.T) {
	r, s := start(t, nil)
	public, internal := s.Group(1), forge.Place("acme/app1", "issue", "1:internal")
	open := r.Hear(s.Address(1, "in public")).Reply
	var targets []chat.Target
	for _, form := range []forge.Form{forge.Plain, forge.OnDiff} {
		id := s.Write(fake.Inbound{From: s.User(1), In: internal, Text: "between us", Mention: true}, forge.Detail{Form: form})
		to := r.Next().Reply
		if to.SamePlace(open) {
			t.Error("an internal note shares the public thread's session")
		}
		r.Deliver(to, internal, chat.Part{Text: "secret " + string(id)})
		targets = append(targets, to)
	}
	s.Guest.Store(true)
	for _, to := range targets {
		_, err := r.Send(to, chat.Part{Text: "secret"})
		r.WantFault(err, chat.Refused)
	}
	if shown := s.Messages(public); len(shown) > 0 {
		t.Errorf("the public sees %+v", shown)
	}
}

func TestConfidentialIssueIsKeptFromItsProject(t *testing.T) {
	r, s := start(t, nil)
	for i, confidential := range []bool{false, true} {
		s.Confidential.Store(confidential)
		in := s.Thread(1, i+1)
		got := r.Hear(fake.Inbound{From: s.User(1), In: in, Text: "look", Mention: true})
		if got.Confidential != confidential {
			t.Errorf("want Confidential %v, received %+v", confidential, got)
		}
		r.Deliver(got.Reply, in, chat.Part{Text: "an ordinary note"})
	}
}

func TestAgentTextRunsNoQuickAction(t *testing.T) {
	r, s := start(t, nil)
	to := r.Hear(s.Address(1, "hello")).Reply
	for _, text := range []string{
		"/close", "Done.\n/merge\n", "/CLOSE", "a\n\r/close", "/cl\rose", "\r/close", "&#47;close", "\\/close", "**/close**", "```\n/close\n```",
		"```\na\n\r/close\n```", "<div>\n/close\n</div>", "a\n&#13;/close", "/assign @all", "Type\n/approve k3x9qd",
	} {
		for _, piece := range render.Split(text, "", r.Can.Format) {
			for _, part := range []chat.Part{{Text: piece.Text}, {Text: piece.Plain, Plain: true}} {
				_, err := r.Send(to, part)
				r.Must(err)
			}
		}
		if ran := s.QuickActions(); len(ran) > 0 {
			t.Fatalf("%q ran %v", text, ran)
		}
	}
	r.Deliver(to, s.Group(1), chat.Part{Text: "/close"})
	if len(s.QuickActions()) != 1 {
		t.Error("the fake runs no quick action even in text that was not rendered")
	}
}

func TestTemplatesChooseActionsAndAddToThePrompt(t *testing.T) {
	r, s := start(t, forge.Object{"action_prompt_template": forge.Object{
		"mentioned": "%project% %target_type% %iid% by %author%: %title% 100%% %other%", "assigned": "%description%",
	}})
	for _, c := range []struct {
		in     fake.Inbound
		detail forge.Detail
		want   string
	}{
		{s.Address(1, "look"), forge.Detail{}, "look\n\nacme/app1 Issue 1 by user1: Crash on start 100% %other%"},
		{s.Address(1, "/status"), forge.Detail{}, "/status"},
		// Someone else's description does not become the assigner's command.
		{fake.Inbound{From: s.User(1), In: s.Group(1), Text: "/clear %iid%"}, forge.Detail{Action: "assigned", Form: forge.Description}, "assigned\n\n/clear %iid%"},
	} {
		s.Write(s.Address(1, "unlisted"), forge.Detail{Action: "build_failed"})
		s.Write(c.in, c.detail)
		if got := r.Next().Text; got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestOnlyItsAuthorsEditRuns(t *testing.T) {
	r, s := start(t, nil)
	for n, form := range []forge.Form{forge.Plain, forge.Description} {
		rewritten, own := s.Address(2*n+1, "rewritten"), s.Address(2*n+2, "corrected")
		s.Write(rewritten, forge.Detail{Form: form, Editor: "maintainer"})
		s.Write(own, forge.Detail{Form: form, Editor: own.From.ID})
		if got := r.Next().Text; got != "corrected" {
			t.Errorf("%q ran in its author's name", got)
		}
	}
}

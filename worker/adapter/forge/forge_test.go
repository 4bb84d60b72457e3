package forge_test

import (
	"strings"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/forge"
	fakehub "github.com/chanfleet/chanfleet/test/fake/github"
	fakelab "github.com/chanfleet/chanfleet/test/fake/gitlab"
	"github.com/chanfleet/chanfleet/worker/adapter/adaptertest"
	"github.com/chanfleet/chanfleet/worker/adapter/github"
	"github.com/chanfleet/chanfleet/worker/adapter/gitlab"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// onBoth runs a check on each forge, with a pull or merge request to use.
func onBoth(t *testing.T, check func(r *adaptertest.Rig, s *forge.Server, change fake.Place)) {
	t.Parallel()
	t.Run("github", func(t *testing.T) {
		t.Parallel()
		s := fakehub.Start(fakehub.Options{})
		check(adaptertest.NewRig(t, github.NewTimed, s), s.Server, forge.Place("acme/app1", "pr", "5"))
	})
	t.Run("gitlab", func(t *testing.T) {
		t.Parallel()
		s := fakelab.Start(fakelab.Options{})
		check(adaptertest.NewRig(t, gitlab.NewTimed, s), s.Server, forge.Place("acme/team/app", "mr", "5"))
	})
}

// wantNothing checks that a new mention is the next thing to arrive.
func wantNothing(r *adaptertest.Rig, s *forge.Server) {
	r.Helper()
	if got := r.Hear(s.Address(1, "the end")); got.Text != "the end" {
		r.Fatalf("%q started a turn", got.Text)
	}
}

func TestBacklogIsLeftAlone(t *testing.T) {
	onBoth(t, func(r *adaptertest.Rig, s *forge.Server, _ fake.Place) {
		s.Write(s.Address(1, "an hour ago"), forge.Detail{Age: time.Hour})
		id := s.Say(s.Address(1, "a moment ago"))
		r.Start()
		r.Stop()
		r.Start()
		if s.Acked(id) {
			r.Error("the account's earlier notices were marked as read")
		}
		wantNothing(r, s)
	})
}

func TestWhatStartsNoTurn(t *testing.T) {
	onBoth(t, func(r *adaptertest.Rig, s *forge.Server, _ fake.Place) {
		r.Start()
		s.Say(fake.Inbound{From: fake.User{ID: forge.Bot}, In: s.Group(1), Text: "to myself", Mention: true})
		s.Say(fake.Inbound{From: s.User(1), In: s.Group(1), Text: "> @" + forge.Bot + " quoted"})
		s.Write(fake.Inbound{From: s.User(1), In: s.Group(1), Text: "@all hello"}, forge.Detail{Action: "mentioned"})
		s.Write(s.Address(1, "old, and edited now"), forge.Detail{Age: 96 * time.Hour, Editor: s.User(1).ID})
		s.Write(s.Address(1, "put in my mouth"), forge.Detail{Editor: s.User(2).ID})
		wantNothing(r, s)
		s.Write(s.Address(1, "typo mended"), forge.Detail{Editor: s.User(1).ID})
		if got := r.Next(); got.Text != "typo mended" {
			r.Errorf("got %q", got.Text)
		}
	})
}

func TestDescriptionsAndDiffsCarryTheirContext(t *testing.T) {
	onBoth(t, func(r *adaptertest.Rig, s *forge.Server, change fake.Place) {
		r.Start()
		for _, form := range []forge.Form{forge.Description, forge.Plain, forge.OnDiff} {
			id := s.Write(fake.Inbound{From: s.User(1), In: change, Text: "why?", Mention: true}, forge.Detail{Form: form})
			got := r.Next()
			about := got.Quote.Text
			if got.Text != "why?" || got.Reply.Thread != change.Thread || !strings.Contains(about, "Crash on start") ||
				!strings.Contains(about, "/"+string(change.Chat)+"/") || strings.Contains(about, "main.go:7") != (form == forge.OnDiff) {
				r.Errorf("form %d arrived as %+v about %q", form, got, about)
			}
			if shown := r.Deliver(got.Reply, change, chat.Part{Text: "because " + string(id)}); (shown.ReplyTo == id) != (form == forge.OnDiff) {
				r.Errorf("form %d is answered under %q", form, shown.ReplyTo)
			}
			got.Reply.Handle = "999"
			r.Deliver(got.Reply, change, chat.Part{Text: "its discussion is gone " + string(id)})
		}
	})
}

func TestMentionMarkedAsReadIsNotLost(t *testing.T) {
	onBoth(t, func(r *adaptertest.Rig, s *forge.Server, _ fake.Place) {
		r.Open()
		r.Stop()
		s.Say(s.Address(1, "mid-turn"))
		s.AckThrough(2)
		r.Start()
		if got := r.Next(); got.Text != "mid-turn" {
			r.Errorf("got %q", got.Text)
		}
	})
}

func TestThreadThatFailsIsReadLater(t *testing.T) {
	onBoth(t, func(r *adaptertest.Rig, s *forge.Server, _ fake.Place) {
		r.Start()
		lift := s.Inject(fake.Fault{Kind: fake.Outage, Chat: s.Group(2).Chat})
		s.Inject(fake.Fault{Kind: fake.Forbidden, Chat: s.Group(3).Chat})
		s.Say(s.Address(2, "delayed"))
		s.Say(s.Address(3, "unreadable"))
		wantNothing(r, s)
		lift()
		if got := r.Next(); got.Text != "delayed" {
			r.Errorf("got %q", got.Text)
		}
	})
}

func TestLoginStaysWithItsFirstAccount(t *testing.T) {
	onBoth(t, func(r *adaptertest.Rig, s *forge.Server, _ fake.Place) {
		for _, c := range []struct {
			login, want chat.UserID
			account     int64
		}{{"ann", "ann", 10}, {"ann-new", "ann", 10}, {"ann", "ann#66", 66}, {"Ann", "Ann#66", 66}} {
			r.Start()
			s.Write(fake.Inbound{From: fake.User{ID: c.login}, In: s.Group(1), Text: "hi", Mention: true}, forge.Detail{Account: c.account})
			if got := r.Next().Sender.ID; got != c.want {
				r.Errorf("account %d as %s is %q, want %q", c.account, c.login, got, c.want)
			}
			r.Stop()
		}
	})
}

func TestOnlyTheBotsOwnMarkerCounts(t *testing.T) {
	onBoth(t, func(r *adaptertest.Rig, s *forge.Server, _ fake.Place) {
		to, in := r.Open()
		part := chat.Part{Text: "answer", Key: strings.Repeat("k", 24)}
		s.Say(fake.Inbound{From: s.User(2), In: in, Text: "<!-- chanfleet:" + part.Key + " -->"})
		for range 120 { // The answer is then beyond the first page.
			s.Say(fake.Inbound{From: s.User(2), In: in, Text: "+1"})
		}
		for range 2 {
			r.Deliver(to, in, part)
		}
		if shown := s.Messages(in); len(shown) != 1 || shown[0].Text != "answer" {
			r.Errorf("the thread shows %+v", shown)
		}
	})
}

func TestTargetMustNameAThread(t *testing.T) {
	onBoth(t, func(r *adaptertest.Rig, _ *forge.Server, _ fake.Place) {
		r.Start()
		for _, to := range []chat.Target{{Chat: "acme/app"}, {Chat: "acme/..", Thread: "issue:1"}, {Chat: "acme/app?x", Thread: "issue:1"}} {
			_, err := r.Send(to, chat.Part{Text: "hello"})
			if failure := r.WantFault(err, chat.Refused); !strings.Contains(failure.Error(), "issue:12") {
				r.Errorf("no remedy in %q", err)
			}
		}
	})
}

func TestCommandsComeWithHowToGiveThem(t *testing.T) {
	onBoth(t, func(r *adaptertest.Rig, _ *forge.Server, _ fake.Place) {
		to, in := r.Open()
		for text, want := range map[string]bool{"Reply `/approve k3x9qd`.": true, "Send /retry.": true, "See /etc/hosts and/or a / b.": false} {
			_, err := r.Send(to, chat.Part{Text: text})
			r.Must(err)
			shown := r.Platform.Messages(in)
			if got := shown[len(shown)-1].Text; strings.Contains(got, "@"+forge.Bot) != want {
				r.Errorf("%q is shown as %q", text, got)
			}
		}
	})
}

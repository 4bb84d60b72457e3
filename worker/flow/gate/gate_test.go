package gate_test

import (
	"cmp"
	"errors"
	"reflect"
	"testing"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/gate"
)

// newGate knows the paired sender "paired", the paired group "paired-group", and a
// chat "old" that has become "new".
func newGate(access config.Access) *gate.Gate {
	access.SenderPolicy, access.DMPolicy = cmp.Or(access.SenderPolicy, config.Open), cmp.Or(access.DMPolicy, config.Open)
	paired := func(subject string, group bool) (bool, error) {
		return subject == "paired" && !group || subject == "paired-group" && group, nil
	}
	return gate.New(access, paired, func(id chat.ID) chat.ID { return cmp.Or(map[chat.ID]chat.ID{"old": "new"}[id], id) })
}

func direct(sender chat.UserID) chat.Envelope {
	return chat.Envelope{Sender: chat.Sender{ID: sender, Name: "ann"}, Reply: chat.Target{Chat: "direct"}}
}

func mention(sender chat.UserID, group chat.ID, thread chat.ThreadID) chat.Envelope {
	return chat.Envelope{Sender: chat.Sender{ID: sender}, Reply: chat.Target{Chat: group, Thread: thread, Group: true}, Mentioned: true}
}

func chatter(sender chat.UserID, group chat.ID) chat.Envelope {
	message := mention(sender, group, "")
	message.Mentioned = false
	return message
}

func TestVerdicts(t *testing.T) {
	ann := []string{"ann"}
	listed := config.Access{SenderPolicy: config.Allowlist, AllowedUsers: ann, GroupPolicy: config.Open}
	pairing := config.Access{SenderPolicy: config.Pairing, GroupPolicy: config.Pairing, AllowedUsers: ann, Groups: map[string]config.Group{"g": {}}}
	groups := func(names ...string) config.Access {
		access := config.Access{GroupPolicy: config.Allowlist, Groups: map[string]config.Group{}}
		for _, name := range names {
			access.Groups[name] = config.Group{RequireMention: new(false)}
		}
		return access
	}
	for name, c := range map[string]struct {
		access  config.Access
		message chat.Envelope
		want    gate.Verdict
	}{
		"a listed sender":                 {listed, direct("ann"), gate.Admitted},
		"a name is no ID":                 {listed, direct("bob"), gate.UnlistedSender},
		"case counts":                     {listed, direct("Ann"), gate.UnlistedSender},
		"unless the platform ignores it":  {config.Access{SenderPolicy: config.Allowlist, AllowedUsers: ann, IgnoreCase: true}, direct("ANN"), gate.Admitted},
		"also for a denial":               {config.Access{DeniedUsers: ann, IgnoreCase: true}, direct("ANN"), gate.DeniedSender},
		"an operator needs no listing":    {config.Access{SenderPolicy: config.Allowlist, Operators: ann}, direct("ann"), gate.Admitted},
		"a denial beats an operator":      {config.Access{Operators: ann, AllowedUsers: ann, DeniedUsers: ann}, direct("ann"), gate.DeniedSender},
		"and a pairing":                   {config.Access{SenderPolicy: config.Pairing, DeniedUsers: []string{"paired"}}, direct("paired"), gate.DeniedSender},
		"no ID, even when open":           {config.Access{}, direct(""), gate.UnlistedSender},
		"a bot, even when open":           {config.Access{}, chat.Envelope{Sender: chat.Sender{ID: "ann", Bot: true}}, gate.FromBot},
		"an unknown policy":               {config.Access{SenderPolicy: "other"}, direct("ann"), gate.UnlistedSender},
		"direct messages off":             {config.Access{DMPolicy: config.Disabled, Operators: ann}, direct("ann"), gate.DirectDisabled},
		"a paired sender":                 {pairing, direct("paired"), gate.Admitted},
		"a stranger":                      {pairing, direct("bob"), gate.UnpairedSender},
		"a pairing under another policy":  {listed, direct("paired"), gate.UnlistedSender},
		"a group's pairing is no user's":  {pairing, direct("paired-group"), gate.UnpairedSender},
		"a paired group":                  {pairing, mention("ann", "paired-group", ""), gate.Admitted},
		"a stranger in it":                {pairing, mention("bob", "paired-group", ""), gate.UnpairedSender},
		"a listed group needs no pairing": {pairing, mention("ann", "g", ""), gate.Admitted},
		"a new group":                     {pairing, mention("ann", "h", ""), gate.UnpairedGroup},
		"groups are off unless set":       {config.Access{Groups: pairing.Groups}, mention("ann", "g", ""), gate.GroupsDisabled},
		"no mention":                      {listed, chatter("ann", "g"), gate.Overheard},
		"a stranger is not overheard":     {listed, chatter("bob", "g"), gate.UnlistedSender},
		"no mention needed":               {groups("g"), chatter("ann", "g"), gate.Admitted},
		"the defaults admit no group":     {groups("*"), mention("ann", "g", ""), gate.UnlistedGroup},
		"nor one of their name":           {groups("*"), mention("ann", "*", ""), gate.UnlistedGroup},
		"a group admits its topics":       {groups("g"), mention("ann", "g", "1"), gate.Admitted},
		"a topic admits itself":           {groups("g/1"), mention("ann", "g", "1"), gate.Admitted},
		"and no other":                    {groups("g/1"), mention("ann", "g", "2"), gate.UnlistedGroup},
		"a moved group by its first ID":   {groups("old"), mention("ann", "old", ""), gate.Admitted},
		"or its new one":                  {groups("new"), mention("ann", "old", ""), gate.Admitted},
	} {
		g := newGate(c.access)
		if got, err := g.Check(&c.message); got != c.want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
		mayTalk := c.want == gate.Admitted || c.want == gate.Overheard
		if refusal, err := g.Refusal(&c.message); (refusal == "") != mayTalk || err != nil {
			t.Errorf("%s: the refusal is %q, %v", name, refusal, err)
		}
	}
}

func TestAStoreThatFailsAdmitsNobody(t *testing.T) {
	broken := errors.New("broken")
	g := gate.New(config.Access{SenderPolicy: config.Pairing, DMPolicy: config.Open, GroupPolicy: config.Pairing},
		func(string, bool) (bool, error) { return true, broken }, func(id chat.ID) chat.ID { return id })
	for _, message := range []chat.Envelope{direct("ann"), mention("ann", "g", "")} {
		if got, err := g.Check(&message); got == gate.Admitted || !errors.Is(err, broken) {
			t.Errorf("%v: got %q, %v", message.Reply, got, err)
		}
	}
}

func TestATopicsSettingsComeBeforeItsGroupsAndTheDefaults(t *testing.T) {
	g := newGate(config.Access{Groups: map[string]config.Group{
		"*":   {RequireMention: new(true), GroupHistoryLimit: new(5), DispatchMode: config.Collect, Workspace: "any"},
		"g":   {GroupHistoryLimit: new(0), Workspace: "group"},
		"g/1": {RequireMention: new(false), Workspace: "topic"},
	}})
	want := config.Group{RequireMention: new(false), GroupHistoryLimit: new(0), DispatchMode: config.Collect, Workspace: "topic"}
	if got := g.Group(chat.Target{Chat: "g", Thread: "1", Group: true}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := g.Group(chat.Target{Chat: "g"}); got != (config.Group{}) {
		t.Errorf("a direct chat got %+v", got)
	}
}

// Package wizard is `channel add`. It asks for what its options lack, checks each
// answer against the real thing, and writes the channel last, so that a running
// daemon never starts a bot that the wizard is still listening to.
package wizard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chanfleet/chanfleet/internal/catalog"
	"github.com/chanfleet/chanfleet/internal/cli/bot"
	"github.com/chanfleet/chanfleet/internal/cli/local"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/worker"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/workspace"
	"github.com/chanfleet/chanfleet/workspace/settings"
)

// Options are answers given in advance. Without a terminal, they are all there is.
type Options struct {
	Name, Type string
	// Values holds settings by key, secrets too.
	Values map[string]string
	Agent  string
	// Owner is the operator's ID. Without it or PairLater, the wizard waits for their message.
	Owner     string
	PairLater bool
	Trust     bool
}

type wizard struct {
	Options
	screen *screen.Screen
	setup  *local.Setup
	root   string
	// guided is set if a person is there who has left even the platform open. Only
	// they are asked what has a default.
	guided bool
}

// Run adds a channel for the first workspace of setup to the user's settings.
func Run(ctx context.Context, setup *local.Setup, s *screen.Screen, o Options) error {
	w := &wizard{Options: o, screen: s, setup: setup, root: setup.Settings.Primary().Root, guided: s.Attended() && o.Type == ""}
	if _, err := setup.Registry.UserEditor().View(); err != nil {
		return err
	}
	d, err := w.begin(ctx)
	if err != nil {
		return err
	}
	if !s.Attended() && !o.Trust {
		if _, err := setup.Settings.Find(""); err != nil {
			return err
		}
	}
	connected, err := w.connect(ctx, d)
	if err != nil {
		return err
	}
	defer connected.Close()
	if err := w.trust(ctx); err != nil {
		return err
	}
	for _, step := range []func(context.Context, *draft) error{w.chooseAgent, w.chooseLanguage, w.offerTasks} {
		if err := step(ctx, d); err != nil {
			return err
		}
	}
	if err := w.admitOwner(ctx, d, connected); err != nil {
		return err
	}
	connected.Close()
	editor := setup.Registry.UserEditor()
	if _, err := editor.Put(workspace.AnyRevision, d.name, d.change()); err != nil {
		return err
	}
	if _, err := editor.SetStartup(workspace.AnyRevision, d.name, true); err != nil {
		return fmt.Errorf("the channel is saved, but not in serve.channels: %w", err)
	}
	setup.Settings = setup.Registry.Load()
	return w.conclude(ctx, d)
}

// begin settles the platform and the name.
func (w *wizard) begin(ctx context.Context) (*draft, error) {
	typ, err := w.chooseType(ctx)
	if err != nil {
		return nil, err
	}
	name, err := w.chooseName(ctx, typ)
	if err != nil {
		return nil, err
	}
	d := newDraft(w.setup.Home, w.setup.Settings.Primary(), name, typ, w.screen.Secrets)
	for key, value := range w.Values {
		if err := d.set(key, value); err != nil {
			return nil, err
		}
	}
	if w.Agent != "" {
		d.keys["agent"] = w.Agent
	}
	return d, nil
}

func (w *wizard) chooseType(ctx context.Context) (catalog.Type, error) {
	if w.Type == "" && w.screen.Attended() {
		var labels []string
		for _, typ := range catalog.Types() {
			labels = append(labels, typ.DisplayName)
		}
		w.screen.Say("Where should the bot live?")
		i, err := w.screen.Choose(ctx, "Platform", labels)
		return catalog.Types()[i], err
	}
	typ, ok := catalog.Find(strings.ToLower(w.Type))
	if !ok {
		return typ, fmt.Errorf("--type must be one of %s", strings.Join(catalog.Names(), ", "))
	}
	return typ, nil
}

func (w *wizard) chooseName(ctx context.Context, typ catalog.Type) (string, error) {
	taken := w.setup.Settings.Names()
	check := func(name string) error {
		if slices.Contains(taken, name) {
			return fmt.Errorf("there is a channel named %q already: choose another name, or run `channel remove` first", name)
		}
		return settings.CheckName(name)
	}
	if w.Name != "" {
		return w.Name, check(w.Name)
	}
	free := typ.Name
	for n := 2; slices.Contains(taken, free); n++ {
		free = typ.Name + "-" + strconv.Itoa(n)
	}
	for w.screen.Attended() {
		name, err := w.screen.Ask(ctx, "A name for this channel", free)
		if err != nil {
			return "", err
		}
		if err = check(name); err == nil {
			return name, nil
		}
		w.screen.Explain("", err.Error())
	}
	return free, nil
}

// connect gets credentials that the platform takes. It asks again for typed ones.
func (w *wizard) connect(ctx context.Context, d *draft) (*worker.Probe, error) {
	missing := d.missing()
	if len(missing) > 0 && !w.screen.Attended() {
		return nil, fmt.Errorf("%s needs %q: give it with --set, --set-env or --set-stdin\n%s", d.typ.DisplayName, missing[0].Key, d.typ.Setup)
	}
	if len(missing) > 0 {
		w.screen.Say("")
		w.screen.Say("%s", d.typ.Setup)
		missing = append(d.choices(), missing...)
		if err := w.askAddress(ctx, d); err != nil {
			return nil, err
		}
	}
	for {
		if err := w.askFields(ctx, d, missing); err != nil {
			return nil, err
		}
		connected, err := w.try(ctx, d)
		if err == nil || len(missing) == 0 || ctx.Err() != nil {
			return connected, err
		}
		w.screen.Explain("That did not work: ", err.Error())
		w.screen.Say("Try again, or press Ctrl-C. A proxy goes in with `channel add --set proxy=URL`.")
	}
}

// askAddress keeps a private server's token from being tried on the public one.
func (w *wizard) askAddress(ctx context.Context, d *draft) error {
	if d.typ.PublicURL == "" || d.keys["baseUrl"] != nil {
		return nil
	}
	address, err := w.screen.Ask(ctx, "API address", d.typ.PublicURL)
	if err != nil || address == d.typ.PublicURL {
		return err
	}
	return d.set("baseUrl", address)
}

func (w *wizard) askFields(ctx context.Context, d *draft, fields []catalog.Field) (err error) {
	for _, field := range fields {
		var value string
		for value == "" && err == nil {
			switch {
			case field.Kind == catalog.Secret:
				value, err = w.screen.Secret(ctx, field.Label)
			case len(field.Values) > 0:
				var i int
				i, err = w.screen.Choose(ctx, field.Label, field.Values)
				value = field.Values[i]
			default:
				value, err = w.screen.Ask(ctx, field.Label, "")
			}
		}
		if err != nil {
			return err
		}
		if err := d.set(field.Key, value); err != nil {
			return err
		}
	}
	return nil
}

func (w *wizard) try(ctx context.Context, d *draft) (*worker.Probe, error) {
	ch, err := d.check()
	if err == nil && d.typ.Login && d.secrets["token"].Value == "" {
		ch, err = w.login(ctx, d, ch)
	}
	if err != nil {
		return nil, err
	}
	for _, other := range w.setup.Channels() {
		if bot.Same(ch, &other.Channel) {
			return nil, fmt.Errorf("this bot is the channel %q already, and two would take each other's messages: use another bot, or run `channel remove` first", other.Name)
		}
	}
	if twin, found := bot.Twin(w.setup, ch); found {
		return nil, fmt.Errorf("the running channel %q may be this same bot, since its settings cannot be read from here: mend what `channel doctor` reports, or run `channel stop` first", twin)
	}
	connected, err := bot.Connect(ctx, w.setup, ch, w.screen.Secrets)
	if err == nil && !d.typ.OwnerOnly {
		w.screen.Say("Connected to %s as %s.", d.typ.DisplayName, connected.Account.Name)
	}
	return connected, err
}

// login also finds the owner: it is who scans the code.
func (w *wizard) login(ctx context.Context, d *draft, ch *config.Channel) (*config.Channel, error) {
	user, err := bot.Login(ctx, w.setup, ch, w.screen)
	if err != nil {
		return nil, err
	}
	if w.Owner == "" {
		w.Owner = string(user)
	}
	return d.check()
}

func (w *wizard) trust(ctx context.Context) error {
	if w.setup.Settings.Primary().Trusted {
		return nil
	}
	if !w.Trust {
		w.screen.Say("")
		if yes, err := AskTrust(ctx, w.screen, w.root); err != nil {
			return err
		} else if !yes {
			return errors.New("nothing was added: run `channel add` in the folder that the agent should work in")
		}
	}
	_, err := w.setup.Registry.Trust(w.root)
	w.setup.Settings = w.setup.Registry.Load()
	return err
}

// AskTrust asks whether a folder is to be trusted.
func AskTrust(ctx context.Context, s *screen.Screen, root string) (bool, error) {
	s.Say("The agent will work in %s, whose settings and .env can run any program as you.", root)
	return s.Confirm(ctx, "Trust this folder?")
}

// admitOwner makes the owner an operator, and lets others ask for access.
func (w *wizard) admitOwner(ctx context.Context, d *draft, connected *worker.Probe) error {
	if d.typ.OwnerOnly {
		return nil
	}
	var first []chat.Envelope
	if w.Owner == "" && !w.PairLater && w.screen.Attended() {
		ch, err := d.check()
		if err != nil {
			return err
		}
		if first, err = meetOwner(ctx, w.screen, connected, ch); err != nil {
			return err
		}
		w.Owner = string(first[0].Sender.ID)
	}
	d.admit(w.Owner)
	if first == nil {
		return nil
	}
	ch, err := d.check()
	if err != nil {
		return err
	}
	if err = handOver(ctx, w.setup, w.screen.Secrets, connected, ch, first); errors.Is(err, errOlderStore) {
		w.screen.Say("An older serve is running, so your message was not kept. Send it again if the bot does not answer it.")
		return nil
	}
	return err
}

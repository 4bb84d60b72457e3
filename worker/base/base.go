// Package base is ChannelBase, the flow that every channel shares: gate, command,
// route, turn, reply. It composes the mechanisms and features, and holds none of
// their state.
package base

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/worker/aside"
	"github.com/chanfleet/chanfleet/worker/binding"
	"github.com/chanfleet/chanfleet/worker/budget"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/command"
	"github.com/chanfleet/chanfleet/worker/contacts"
	"github.com/chanfleet/chanfleet/worker/control"
	"github.com/chanfleet/chanfleet/worker/filestore"
	"github.com/chanfleet/chanfleet/worker/gate"
	"github.com/chanfleet/chanfleet/worker/history"
	"github.com/chanfleet/chanfleet/worker/identity"
	"github.com/chanfleet/chanfleet/worker/loop"
	"github.com/chanfleet/chanfleet/worker/media"
	"github.com/chanfleet/chanfleet/worker/memory"
	"github.com/chanfleet/chanfleet/worker/moves"
	"github.com/chanfleet/chanfleet/worker/option"
	"github.com/chanfleet/chanfleet/worker/outbox"
	"github.com/chanfleet/chanfleet/worker/pairing"
	"github.com/chanfleet/chanfleet/worker/permission"
	"github.com/chanfleet/chanfleet/worker/progress"
	"github.com/chanfleet/chanfleet/worker/site"
	"github.com/chanfleet/chanfleet/worker/store"
	"github.com/chanfleet/chanfleet/worker/task"
	"github.com/chanfleet/chanfleet/worker/turn"
	"github.com/chanfleet/chanfleet/worker/webhook"
)

// Config is what a channel's flow is built from.
type Config struct {
	Site     site.Site
	Settings *config.Channel
	Adapter  chat.Adapter
	// Connected is closed once the adapter may be used.
	Connected      <-chan struct{}
	Agents         bridge.Bridge
	BootID         string
	Home           home.Home
	Received, Sent *filestore.Store
	// Publish sees every lifecycle event.
	Publish func(chat.Event)
}

// Channel is one channel's flow. It runs on its site's crew, and ends with it.
type Channel struct {
	Outbox   *outbox.Outbox
	Turns    *turn.Engine
	Webhooks *webhook.Intake
	Moves    *moves.Book

	intake   intake
	progress *progress.Display
	loops    *loop.Scheduler
}

// New wires a channel.
func New(c Config) *Channel {
	s, settings, can := c.Site, c.Settings, c.Adapter.Capabilities()
	book := moves.NewBook(s.Channel)
	out := outbox.New(s, c.Adapter, book, c.Sent, c.Connected)
	hooks := &turn.Hooks{}
	turns := turn.New(s, c.Agents, c.BootID, out, hooks)
	gates := gate.New(settings.Access, func(subject string, group bool) (bool, error) {
		return store.Query(s.DB, func(tx *store.Tx) (bool, error) { return pairing.Book(s.Channel).Paired(tx, subject, group) })
	}, book.Current)

	resident := identity.Derive(settings)
	workspaces := binding.Binder{Site: s, Channel: settings, Group: gates.Group, Operator: gates.Operator}
	tasks := task.New(s, turns, settings.Cwd, workspaces.Route)
	notes := memory.Notebook{Site: s, Namespace: resident.MemoryScope.Namespace, Off: settings.SessionScope == config.ScopeSingle}
	overheard := history.Log{Site: s, Limit: func(place chat.Target) int { return historyLimit(settings, gates, place) }}
	files := media.NewReceiver(s, c.Received, c.Adapter, out, c.Connected)
	permissions := permission.Desk{Site: s, Turns: turns, Outbox: out}
	budgets := budget.New(s, settings.Budget, out)
	display := progress.New(s, c.Adapter, out)
	loops := loop.New(loop.Config{Site: s, Turns: turns, Outbox: out, Refusal: gates.Refusal, CanPush: can.CanPush, Zone: settings.TimeZone})

	*hooks = turn.Hooks{
		Admit:     admitter(gates),
		Revocable: settings.SenderPolicy == config.Pairing || settings.GroupPolicy == config.Pairing,
		Digest:    resident.Digest(),
		Brief:     briefer(s, resident, notes),
		Prepare: []turn.Preparer{
			workspaces.Prepare, tasks.Prepare, budgets.Prepare, overheard.Prepare, files.Prepare,
		},
		Resume:  budgets.Resume,
		Watch:   []turn.Watcher{display.Watch, loops.Watch, publisher(resident, c.Publish), observer(s, resident, c.Adapter)},
		Asked:   permissions.Asked,
		Settled: permissions.Settled,
		Enclose: media.Sender{Site: s, Files: c.Sent, Home: c.Home, Root: settings.Cwd, Limit: can.MaxUpload}.Enclose,
	}

	route := workspaces.Route
	var taskCommands []command.Spec
	if settings.MultiSession {
		route, taskCommands = tasks.Route, tasks.Commands()
	}
	table := withHelp(resident, slices.Concat(
		identity.Reporter{Resident: resident, Channel: settings, DB: s.DB, Turns: turns}.Commands(),
		control.Control{Site: s, Turns: turns}.Commands(),
		permissions.Commands(),
		aside.Asker{Site: s, Turns: turns}.Commands(),
		taskCommands,
		workspaces.Commands(),
		loops.Commands(),
		notes.Commands(),
		option.Chooser{Site: s, Turns: turns, Agents: c.Agents}.Commands(),
	))

	return &Channel{
		Outbox: out, Turns: turns, Webhooks: &webhook.Intake{Site: s, Turns: turns, Bind: workspaces.ByPlace},
		Moves: book, progress: display, loops: loops,
		intake: intake{
			site: s, settings: settings, gate: gates, moves: book, route: route, turns: turns, outbox: out,
			history: overheard, files: files, contacts: contacts.NewBook(s.Channel), pieces: &pieces{open: map[speaker]whole{}},
			commands: commands{site: s, table: table, gate: gates, route: route, outbox: out},
		},
	}
}

// Start takes over what earlier workers left, and starts the schedules. Input may
// follow once it has returned.
func (c *Channel) Start(ctx context.Context) error {
	in := &c.intake
	err := in.site.DB.Read(func(tx *store.Tx) error { return errors.Join(in.moves.Load(tx), c.progress.Load(tx)) })
	if err != nil {
		return fmt.Errorf("read the store: %w", err)
	}
	if err := c.Outbox.Recover(); err != nil {
		return fmt.Errorf("resume the outbox: %w", err)
	}
	if err := c.Turns.Recover(ctx, in.settings.MaxMessageAge); err != nil {
		return fmt.Errorf("resume the turns: %w", err)
	}
	c.progress.Tidy(c.Turns.Active(func(t *turn.Turn) bool { return t.Resumed }))
	if err := in.commands.recover(ctx, in.settings.MaxMessageAge); err != nil {
		return fmt.Errorf("resume the commands: %w", err)
	}
	in.site.Crew.Go(c.loops.Run)
	return nil
}

// Accept implements chat.Inbox.Accept for the bot with that account ID.
func (c *Channel) Accept(ctx context.Context, account string, batch chat.Batch) error {
	return c.intake.accept(ctx, account, batch)
}

// Receiving takes the state of the receive path, which shows if the platform can be reached.
func (c *Channel) Receiving(up bool) { c.Outbox.Reachable(up) }

// Cursor returns the account's last accepted cursor.
func (c *Channel) Cursor(account string) (string, error) {
	s := c.intake.site
	cursor, err := store.Query(s.DB, func(tx *store.Tx) ([]byte, error) { return tx.State(s.Channel, cursorKey(account)) })
	return string(cursor), err
}

func historyLimit(settings *config.Channel, gates *gate.Gate, place chat.Target) int {
	if !place.Group {
		return 0
	}
	if limit := gates.Group(place).GroupHistoryLimit; limit != nil {
		return *limit
	}
	return settings.GroupHistoryLimit
}

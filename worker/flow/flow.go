// Package flow is ChannelBase, the flow that every channel shares: gate, command,
// route, turn, reply. It composes the mechanisms and features, and holds none of
// their state.
package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/feature/activity"
	"github.com/chanfleet/chanfleet/worker/feature/btw"
	"github.com/chanfleet/chanfleet/worker/feature/budget"
	"github.com/chanfleet/chanfleet/worker/feature/changes"
	"github.com/chanfleet/chanfleet/worker/feature/chattools"
	"github.com/chanfleet/chanfleet/worker/feature/contacts"
	"github.com/chanfleet/chanfleet/worker/feature/control"
	"github.com/chanfleet/chanfleet/worker/feature/groupcontext"
	"github.com/chanfleet/chanfleet/worker/feature/identity"
	"github.com/chanfleet/chanfleet/worker/feature/media"
	"github.com/chanfleet/chanfleet/worker/feature/model"
	"github.com/chanfleet/chanfleet/worker/feature/notes"
	"github.com/chanfleet/chanfleet/worker/feature/pairing"
	"github.com/chanfleet/chanfleet/worker/feature/permission"
	"github.com/chanfleet/chanfleet/worker/feature/progress"
	"github.com/chanfleet/chanfleet/worker/feature/resume"
	"github.com/chanfleet/chanfleet/worker/feature/schedule"
	"github.com/chanfleet/chanfleet/worker/feature/task"
	"github.com/chanfleet/chanfleet/worker/feature/usage"
	"github.com/chanfleet/chanfleet/worker/feature/voice"
	"github.com/chanfleet/chanfleet/worker/feature/webhook"
	"github.com/chanfleet/chanfleet/worker/feature/workspaces"
	"github.com/chanfleet/chanfleet/worker/flow/audit"
	"github.com/chanfleet/chanfleet/worker/flow/chatalias"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/filestore"
	"github.com/chanfleet/chanfleet/worker/flow/gate"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Config is what a channel's flow is built from.
type Config struct {
	Env      env.Env
	Settings *config.Channel
	Adapter  chat.Adapter
	// Connected is closed once the adapter may be used.
	Connected      <-chan struct{}
	Agents         agentpb.AgentsClient
	BootID         string
	Home           home.Home
	Received, Sent *filestore.Store
	// Publish sees every lifecycle event.
	Publish func(chat.Event)
}

// Channel is one channel's flow. It runs on its env's routines, and ends with them.
type Channel struct {
	Outbox   *outbox.Outbox
	Turns    *turn.Engine
	Webhooks *webhook.Intake
	Aliases  *chatalias.Map

	intake   intake
	progress *progress.Display
	loops    *schedule.Scheduler
	reviewer *changes.Reviewer

	publishMenu func(context.Context)
}

// New wires a channel.
func New(c Config) *Channel {
	s, settings, can := c.Env, c.Settings, c.Adapter.Capabilities()
	aliases := chatalias.New(s.Channel)
	out := outbox.New(s, c.Adapter, aliases, c.Sent, c.Connected)
	hooks := &turn.Hooks{}
	turns := turn.New(s, c.Agents, c.BootID, out, hooks)
	gates := gate.New(settings.Access, func(subject string, group bool) (bool, error) {
		return store.Query(s.DB, func(tx *store.Tx) (bool, error) { return pairing.Store(s.Channel).Paired(tx, subject, group) })
	}, aliases.Current)

	resident := identity.Derive(settings)
	binder := workspaces.Binder{Env: s, Channel: settings, Group: gates.Group, Operator: gates.Operator}
	tasks := task.New(s, turns, c.Agents, settings.Cwd, binder.Route)
	chatNotes := notes.Store{Env: s, Namespace: resident.MemoryScope.Namespace, Off: settings.SessionScope == config.ScopeSingle}
	overheard := groupcontext.Log{Env: s, Limit: func(place chat.Target) int { return historyLimit(settings, gates, place) }}
	files := media.NewReceiver(s, c.Received, c.Adapter, out, c.Connected)
	permissions := permission.New(permission.Config{Env: s, Turns: turns, Outbox: out, Access: settings.Access, Operator: gates.Operator})
	budgets := budget.New(s, settings.Budget, out)
	meter := usage.New(s, settings.TimeZone, settings.Budget.TokensPerDay)
	record := audit.Recorder{Env: s}
	strangers := pairing.New(s, settings.Access, out)
	display := progress.New(s, c.Adapter, out, settings.Previews)
	loops := schedule.New(schedule.Config{Env: s, Turns: turns, Outbox: out, Refusal: gates.Refusal, CanPush: can.CanPush, Zone: settings.TimeZone})

	sender := media.Sender{Env: s, Files: c.Sent, Home: c.Home, Root: settings.Cwd, Limit: can.MaxUpload}
	listener := voice.Listener{Env: s, Service: settings.Transcribe, Turns: turns, Agents: c.Agents, Outbox: out, File: files.File}
	tools := &chattools.Runner{
		Env: s, Turns: turns, Outbox: out, Admit: admitter(gates), Schedules: loops, Remember: chatNotes.Remember, Attach: sender.Attach,
	}

	reviewer := changes.New(s, c.Agents, out)
	terminal := resume.Terminal{Env: s, Home: c.Home, Outbox: out}

	*hooks = turn.Hooks{
		Admit:     admitter(gates),
		Revocable: settings.SenderPolicy == config.Pairing || settings.GroupPolicy == config.Pairing,

		Brief: resident.Briefer(s.Log, chatNotes.Recall),
		Prepare: []turn.Preparer{
			binder.Prepare, terminal.Prepare, tasks.Prepare, reviewer.Prepare,
			meter.Prepare, budgets.Prepare, overheard.Prepare, listener.Prepare, files.Prepare,
		},
		Charge: []func(*turn.Turn) error{meter.Check, budgets.Spend},
		Resume: []func(*turn.Turn){budgets.Resume},
		Watch:  []turn.Watcher{display.Watch, loops.Watch, publisher(resident, c.Publish), observer(s, resident, c.Adapter)},
		Events: []func(*turn.Turn, *agentpb.Event){record.Watch, permissions.Watch, tools.Watch, display.Note},
		Store:  []func(*store.Tx, *turn.Turn) error{permissions.EndTurn, record.EndTurn, meter.EndTurn, reviewer.Store},
		Answer: []func(*turn.Turn, *outbox.Message){
			schedule.Hush, sender.AttachFiles, permissions.ExplainSilence, progress.FoldNarration, reviewer.Summarize,
		},
	}

	route := binder.Route
	taskCommands := control.Off("multiSession", tasks.Commands())
	if settings.MultiSession {
		route, taskCommands = tasks.Route, tasks.Commands()
		hooks.Answer = append(hooks.Answer, task.MarkOrdinary)
	}
	route = routeReplies(s.Channel, tasks, route)
	table := withHelp(resident, slices.Concat(
		identity.Reporter{Resident: resident, Channel: settings, DB: s.DB, Turns: turns}.Commands(),
		control.Control{Env: s, Turns: turns}.Commands(),
		permissions.Commands(),
		btw.Asker{Turns: turns}.Commands(),
		reviewer.Commands(),
		resume.Resumer{Env: s, Turns: turns, Daemon: c.Agents}.Commands(),
		taskCommands,
		binder.Commands(),
		loops.Commands(),
		chatNotes.Commands(),
		meter.Commands(),
		strangers.Commands(),
		model.Chooser{Env: s, Turns: turns, Agents: c.Agents}.Commands(),
	))

	if can.CommandPrefix != "" {
		out.Respell = func(markdown string) string { return table.Respell(markdown, can.CommandPrefix) }
	}

	lister := activity.Lister{Env: s, Commands: table, Route: route, Ordinary: binder.Route}
	if settings.MultiSession {
		lister.Tasks = tasks.Open
	}
	feedViewer(c.Adapter, hooks, lister)

	return &Channel{
		Outbox: out, Turns: turns, Webhooks: &webhook.Intake{Env: s, Turns: turns, Bind: binder.ByPlace},
		Aliases: aliases, progress: display, loops: loops, reviewer: reviewer, publishMenu: menuPublisher(c, table),
		intake: intake{
			env: s, settings: settings, gate: gates, aliases: aliases, route: route, turns: turns, outbox: out, permissions: permissions,
			history: overheard, files: files, contacts: contacts.NewRecorder(s.Channel), pairing: strangers, pieces: &pieces{open: map[speaker]whole{}},
			commands: commands{env: s, table: table, gate: gates, route: route, outbox: out},
		},
	}
}

// Start takes over what earlier workers left, and starts the schedules. Input may
// follow once it has returned.
func (c *Channel) Start(ctx context.Context) error {
	in := &c.intake
	err := in.env.DB.Read(func(tx *store.Tx) error {
		return errors.Join(in.aliases.Load(tx), c.progress.Load(tx), c.reviewer.Load(tx), in.permissions.Load(tx))
	})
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
	if err := in.permissions.Tidy(); err != nil {
		return fmt.Errorf("close the requests of ended turns: %w", err)
	}
	if err := in.commands.recover(ctx, in.settings.MaxMessageAge); err != nil {
		return fmt.Errorf("resume the commands: %w", err)
	}
	in.env.Routines.Go(c.loops.Run)
	in.env.Routines.Go(in.pairing.Run)
	in.env.Routines.Go(c.publishMenu)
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
	s := c.intake.env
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

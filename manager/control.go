package manager

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/routes/api"
)

// Set makes selection the one that runs, for the life of this process. Names are
// trimmed and deduplicated. Running workers whose settings stay the same are kept.
func (m *Manager) Set(ctx context.Context, selection api.Selection) (result api.SetResult, err error) {
	if selection, err = normalize(selection); err != nil {
		return result, err
	}
	err = m.mutate(ctx, func(ctx context.Context) error {
		before := m.fleet.selection
		m.fleet.reread(false)
		touched, err := m.fleet.choose(ctx, change{selection: &selection, renew: renewDead})
		same := reflect.DeepEqual(before, &selection)
		result = api.SetResult{Created: before == nil, Changed: touched || !same, Replaced: before != nil && !same, State: m.State()}
		result.Partial = slices.ContainsFunc(result.State.Workers, func(w api.Worker) bool { return len(w.Channels) < len(w.RequestedChannels) })
		return err
	})
	return result, err
}

func normalize(selection api.Selection) (api.Selection, error) {
	invalid := func(why string) (api.Selection, error) {
		return selection, api.Errorf(api.CodeInvalidSelection, `%s: send {"mode":"all"} or {"mode":"names","names":["NAME"]}`, why)
	}
	switch {
	case selection.Mode == api.SelectAll && len(selection.Names) == 0:
		return api.Selection{Mode: api.SelectAll}, nil
	case selection.Mode != api.SelectNames || len(selection.Names) == 0:
		return invalid("the selection has the wrong shape")
	}
	var names []string
	seen := map[string]bool{}
	for _, name := range selection.Names {
		switch name = strings.TrimSpace(name); {
		case name == "":
			return invalid("a channel's name is empty")
		case name == string(api.SelectAll):
			return invalid(`"all" cannot stand among names`)
		case !seen[name]:
			seen[name], names = true, append(names, name)
		}
	}
	return api.Selection{Mode: api.SelectNames, Names: names}, nil
}

// Stop ends every worker and gives up the lease. It is idempotent.
func (m *Manager) Stop(ctx context.Context) (result api.StopResult, err error) {
	err = m.mutate(ctx, func(ctx context.Context) error {
		wasOn := m.fleet.selection != nil
		touched, err := m.fleet.choose(ctx, change{renew: renewNone})
		result = api.StopResult{Changed: wasOn || touched, State: m.State()}
		return err
	})
	return result, err
}

// Reload rereads the settings, lets waiting edits in and replaces every worker.
// With channels off it does the first two, and fails with api.CodeWorkerNotEnabled.
func (m *Manager) Reload(ctx context.Context) (result api.ReloadResult, err error) {
	err = m.mutate(ctx, func(ctx context.Context) error {
		m.fleet.reread(true)
		if m.fleet.selection == nil {
			return api.Errorf(api.CodeWorkerNotEnabled, "no channel is running: select some with `channel set`")
		}
		if _, err := m.fleet.choose(ctx, change{selection: m.fleet.selection, renew: renewAll}); err != nil {
			return err
		}
		result = api.ReloadResult{Reloaded: true, Worker: m.State().Workers[0]}
		return nil
	})
	return result, err
}

// mutate is do for work whose own errors mean that workers could not be started.
func (m *Manager) mutate(ctx context.Context, work func(context.Context) error) error {
	return m.do(ctx, func(ctx context.Context) error { return m.refusal(ctx, work(ctx)) })
}

// do runs work in the lane.
func (m *Manager) do(ctx context.Context, work func(context.Context) error) error {
	err := m.lane.do(ctx, work)
	if errors.Is(err, errDraining) {
		return &api.Error{Code: api.CodeDraining, Message: errDraining.Error(), State: new(m.State())}
	}
	return err
}

// refusal gives the failure of a change its final form. ctx is the lane's.
func (m *Manager) refusal(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return errDraining
	}
	refusal := api.Error{Code: api.CodeStartFailed, Message: err.Error(), RolledBack: new(true)}
	if known, ok := errors.AsType[*api.Error](err); ok {
		refusal = *known
	}
	refusal.Message = m.config.Secrets.String(refusal.Message)
	refusal.RollbackError = m.config.Secrets.String(refusal.RollbackError)
	if refusal.Code == api.CodeStartFailed || refusal.Code == api.CodeStopFailed {
		refusal.State = new(m.State())
	}
	return &refusal
}

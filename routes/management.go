package routes

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/internal/body"
	"github.com/chanfleet/chanfleet/workspace"
	"github.com/chanfleet/chanfleet/workspace/settings"
)

// management edits the channels of a workspace's settings file, or of the user's.
type management struct {
	registry *workspace.Registry
	fleet    *manager.Manager
}

// userLevel stands for the user-level file where a workspace's root names a file.
const userLevel = ""

// instanceChange changes the channel of that name.
type instanceChange func(w http.ResponseWriter, r *http.Request, root, name string) error

func (m management) mount(r router) {
	for route, h := range map[string]scopedHandler{
		"GET /channels":                   m.list,
		"PUT /channels/{channel}":         m.mutation(m.put),
		"DELETE /channels/{channel}":      m.mutation(m.remove),
		"PUT /channels/{channel}/startup": m.mutation(m.startup),
	} {
		r.scoped(route, h)
		r.handle(strings.Replace(route, " ", " /user", 1), func(w http.ResponseWriter, r *http.Request) error { return h(w, r, userLevel) })
	}
	for verb, run := range operations() {
		r.scoped("POST /channels/{channel}/"+verb, m.mutation(m.operate(run)))
	}
}

func (m management) editor(root string) workspace.Editor {
	if root == userLevel {
		return m.registry.UserEditor()
	}
	return m.registry.Editor(root)
}

// owner returns the workspace in which the file's entry of that name would be
// running. A user-level entry that a workspace's own replaces has none.
func (m management) owner(root, name string) string {
	if root != userLevel {
		return root
	}
	running, _ := m.fleet.Channel(name)
	for _, channel := range m.fleet.Snapshot().Channels() {
		if channel.Name == name && channel.Owner.Root == running.Cwd && sourceOf(m.registry, channel) == api.SourceUser {
			return running.Cwd
		}
	}
	return ""
}

func (m management) list(w http.ResponseWriter, _ *http.Request, root string) error {
	return replyWith(w)(m.instances(root))
}

// mutation answers a change with the instances as they are after it.
func (m management) mutation(change instanceChange) scopedHandler {
	return func(w http.ResponseWriter, r *http.Request, root string) error {
		name := param(r, "channel")
		if err := checkName(name); err != nil {
			return err
		}
		if err := change(w, r, root, name); err != nil {
			return err
		}
		instances, err := m.instances(root)
		if err != nil {
			return err
		}
		instance, ok := instances.Instances[name]
		if !ok {
			instance = describeInstance(settings.Instance{Name: name, Config: json.RawMessage("{}")}, api.Worker{})
		}
		return reply(w, http.StatusOK, api.Mutation{Snapshot: instances, Instance: instance})
	}
}

func (m management) put(w http.ResponseWriter, r *http.Request, root, name string) error {
	format := editFormat(`,"config":{"type":"telegram"},"secrets":{"token":{"operation":"replace","value":"$BOT_TOKEN"}}`)
	var request api.Upsert
	if err := format.Read(w, r, &request); err != nil {
		return err
	}
	if request.ExpectedRevision == "" || len(request.Config) == 0 || request.Config[0] != '{' {
		return format.Refuse(`"expectedRevision" and the object "config" are needed`)
	}
	change := settings.Change{Config: request.Config, Secrets: map[string]settings.SecretChange{}, Startup: request.StartsWithServe}
	for key, secret := range request.Secrets {
		change.Secrets[key] = settings.SecretChange{Operation: settings.Operation(secret.Operation), Value: secret.Value}
	}
	return m.save(r.Context(), root, name, request.ExpectedRevision, change, request.Verify)
}

func (m management) remove(w http.ResponseWriter, r *http.Request, root, name string) error {
	format := editFormat("")
	var request api.Removal
	if err := format.Read(w, r, &request); err != nil {
		return err
	}
	if request.ExpectedRevision == "" {
		return format.Refuse(`"expectedRevision" is needed`)
	}
	return m.edit(r.Context(), root, manager.Edit{Root: m.owner(root, name), Removed: name}, func(editor workspace.Editor) (settings.View, error) {
		return editor.Delete(request.ExpectedRevision, name)
	})
}

func (m management) startup(w http.ResponseWriter, r *http.Request, root, name string) error {
	format := editFormat(`,"enabled":true`)
	var request api.Startup
	if err := format.Read(w, r, &request); err != nil {
		return err
	}
	if request.ExpectedRevision == "" || request.Enabled == nil {
		return format.Refuse(`"expectedRevision" and "enabled" are needed`)
	}
	return m.edit(r.Context(), root, manager.Edit{}, func(editor workspace.Editor) (settings.View, error) {
		return editor.SetStartup(request.ExpectedRevision, name, *request.Enabled)
	})
}

// editFormat is strict, because a misspelt "secrets" would leave the old ones in use.
func editFormat(moreKeys string) body.Format {
	return body.Format{Code: api.CodeInvalidManagement, Strict: true, Example: `{"expectedRevision":"REVISION"` + moreKeys + "}"}
}

// edit saves in the manager's lane, so that no other change comes between the
// save and the workers' replacement.
func (m management) edit(ctx context.Context, root string, edit manager.Edit, save func(workspace.Editor) (settings.View, error)) error {
	edit.Save = func() error {
		_, err := save(m.editor(root))
		return editRefusal(err)
	}
	return m.fleet.Edit(ctx, edit)
}

func (m management) operate(run operation) instanceChange {
	return func(_ http.ResponseWriter, r *http.Request, root, name string) error {
		instances, err := m.instances(root)
		if err != nil {
			return err
		}
		if _, ok := instances.Instances[name]; !ok {
			return api.Errorf(api.CodeInstanceNotFound,
				"the settings file of %s has no channel named %q; see `channel list`, and select other files' channels with `channel set`", root, name)
		}
		return run(m.fleet, r.Context(), root, name)
	}
}

func (m management) instances(root string) (api.Instances, error) {
	view, err := m.editor(root).View()
	if err != nil {
		return api.Instances{}, editRefusal(err)
	}
	state := m.fleet.State()
	instances := api.Instances{Revision: view.Revision, Instances: map[string]api.Instance{}}
	for name, entry := range view.Channels {
		instances.Instances[name] = describeInstance(entry, workerIn(state, m.owner(root, name)))
	}
	return instances, nil
}

func describeInstance(entry settings.Instance, worker api.Worker) api.Instance {
	instance := api.Instance{
		Name: entry.Name, Config: entry.Config, Secrets: map[string]api.SecretState{},
		StartsWithServe: entry.StartsWithServe, Runtime: runtimeOf(entry.Name, worker),
	}
	for key, secret := range entry.Secrets {
		instance.Secrets[key] = api.SecretState(secret)
	}
	return instance
}

func checkName(name string) error {
	if err := settings.CheckName(name); err != nil {
		return api.Errorf(api.CodeInvalidInstanceName, "%v", err)
	}
	return nil
}

// editRefusal gives the editor's errors their codes.
func editRefusal(err error) error {
	for _, known := range []struct {
		kind error
		code api.Code
	}{
		{workspace.ErrConflict, api.CodeSettingsConflict},
		{workspace.ErrUntrusted, api.CodeUntrustedWorkspace},
		{settings.ErrNotFound, api.CodeInstanceNotFound},
		{settings.ErrSecret, api.CodeSettingsInvalidSecret},
		{settings.ErrConfig, api.CodeSettingsInvalidConfig},
		{workspace.ErrSettings, api.CodeSettingsUnmanageable},
	} {
		if errors.Is(err, known.kind) {
			return api.Errorf(known.code, "%v", err)
		}
	}
	return err
}

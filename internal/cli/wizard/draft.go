package wizard

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/chanfleet/chanfleet/internal/catalog"
	"github.com/chanfleet/chanfleet/internal/cli/local"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/workspace"
	"github.com/chanfleet/chanfleet/workspace/settings"
)

// draft is a channel's entry before it is written.
type draft struct {
	home  home.Home
	owner workspace.Workspace
	name  string
	typ   catalog.Type
	mask  *redact.Set
	// keys is the entry as a JSON object, less its type and secrets.
	keys    map[string]any
	secrets map[string]settings.SecretChange
}

func newDraft(h home.Home, owner workspace.Workspace, name string, typ catalog.Type, mask *redact.Set) *draft {
	return &draft{
		home: h, owner: owner, name: name, typ: typ, mask: mask,
		keys: map[string]any{"cwd": owner.Root}, secrets: map[string]settings.SecretChange{},
	}
}

// set takes a value as it is typed: a list has commas, and an object is JSON.
func (d *draft) set(key, text string) error {
	fields := slices.DeleteFunc(d.typ.Keys(), func(f catalog.Field) bool { return f.Key == "type" || f.Key == "cwd" })
	i := slices.IndexFunc(fields, func(f catalog.Field) bool { return f.Key == key || slices.Contains(f.Aliases, key) })
	if i < 0 {
		var keys []string
		for _, field := range fields {
			keys = append(keys, field.Key)
		}
		return fmt.Errorf("%s has no setting %q; there are %s", d.typ.DisplayName, key, strings.Join(keys, ", "))
	}
	field := fields[i]
	switch text = strings.TrimSpace(text); {
	case text == "":
		return fmt.Errorf("the value of %q is empty", key)
	case field.Kind == catalog.Secret, field.Kind == catalog.Proxy && strings.Contains(text, "@"):
		if !strings.HasPrefix(text, "$") {
			d.mask.Add(text)
		}
		d.secrets[field.Key] = settings.SecretChange{Operation: settings.Replace, Value: text}
	case field.Kind == catalog.List && text[0] == '[' && json.Valid([]byte(text)):
		return fmt.Errorf("the value of %q is JSON: give its items with commas between them, and no brackets or quotes", key)
	case field.Kind == catalog.List:
		items := strings.Split(text, ",")
		for i := range items {
			items[i] = strings.TrimSpace(items[i])
		}
		d.keys[field.Key] = items
	case slices.Contains([]catalog.Kind{catalog.Number, catalog.Boolean, catalog.Object}, field.Kind) && json.Valid([]byte(text)):
		d.keys[field.Key] = json.RawMessage(text)
	default:
		d.keys[field.Key] = text
	}
	return nil
}

// missing lists the credentials that must still be asked for.
func (d *draft) missing() []catalog.Field {
	return slices.DeleteFunc(d.unset(), func(f catalog.Field) bool {
		// GitHub's token is not required only because the login of gh can stand in.
		needed := f.Required || f.Identity && f.Kind == catalog.Secret && d.keys["useLocalGh"] == nil
		return !needed || d.typ.Login
	})
}

// choices lists the platform's open questions with few answers, such as Feishu or Lark.
func (d *draft) choices() []catalog.Field {
	return slices.DeleteFunc(d.unset(), func(f catalog.Field) bool { return len(f.Values) == 0 || f.Required })
}

func (d *draft) unset() []catalog.Field {
	return slices.DeleteFunc(slices.Clone(d.typ.Fields), func(f catalog.Field) bool {
		return d.keys[f.Key] != nil || d.secrets[f.Key].Value != ""
	})
}

// admit makes the owner, if known, an operator, and lets others pair. On a platform
// that is public by default, strangers get no code once there is an owner.
func (d *draft) admit(owner string) {
	if owner != "" {
		operators, _ := d.keys["operators"].([]string)
		d.keys["operators"] = append(operators, owner)
	}
	if d.keys["approvals"] == nil {
		d.keys["approvals"] = config.ApprovalsOperators // Whoever is let in later may chat, but not approve.
	}
	if d.keys["senderPolicy"] == nil && (owner == "" || d.typ.GroupPolicy == "") {
		d.keys["senderPolicy"] = config.Pairing
	}
}

func (d *draft) change() settings.Change {
	// The type goes first, for whoever reads the file.
	entry, _ := json.Marshal(d.keys) //nolint:errchkjson // It holds only strings and valid JSON.
	return settings.Change{Config: slices.Concat([]byte(`{"type":`+strconv.Quote(d.typ.Name)+","), entry[1:]), Secrets: d.secrets}
}

// check returns the channel as a worker would get it. A missing login is no fault.
func (d *draft) check() (*config.Channel, error) {
	scope := local.UserScope(d.home)
	own := &scope.Files[len(scope.Files)-1]
	edit, err := scope.Put(*own, d.name, d.change())
	if err != nil {
		return nil, err
	}
	edited, err := edit.Apply((*own).Source)
	if err != nil {
		return nil, err
	}
	*own = settings.Parse(edited, settings.User)
	overlay, err := settings.ParseEnv(settings.Read(filepath.Join(d.owner.Root, ".env")))
	if err != nil {
		return nil, err
	}
	scope.Variables = slices.Concat(settings.Variables{overlay}, scope.Variables, settings.Variables{edit.Secrets})
	entries := scope.Entries()
	checked := scope.Channel(entries[slices.IndexFunc(entries, func(e settings.Entry) bool { return e.Name == d.name })])
	if checked.Err != nil && !checked.NeedsLogin {
		return nil, fmt.Errorf("the channel was not added, because its settings would be wrong:\n%w", checked.Err)
	}
	ch := &checked.Config
	ch.Cwd, ch.Workspaces = d.owner.Root, []config.Workspace{{Name: d.owner.Name, Dir: d.owner.Root}}
	return ch, nil
}

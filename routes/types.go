package routes

import (
	"cmp"
	"net/http"

	"github.com/chanfleet/chanfleet/internal/catalog"
	"github.com/chanfleet/chanfleet/routes/api"
)

// channelTypes serves the catalog, from which clients build their forms.
type channelTypes struct{}

func (t channelTypes) mount(r router) { r.scoped("GET /channel-types", t.list) }

func (channelTypes) list(w http.ResponseWriter, _ *http.Request, _ string) error {
	var types []api.ChannelType
	for _, t := range catalog.Types() {
		described := api.ChannelType{Type: t.Name, DisplayName: t.DisplayName, Manageable: true, Setup: t.Setup, Login: t.Login}
		for i, key := range t.Keys() {
			if key.Key != "type" {
				field := describeField(key)
				field.Shared = i >= len(t.Fields)
				described.Fields = append(described.Fields, field)
			}
		}
		types = append(types, described)
	}
	return reply(w, http.StatusOK, types)
}

// describeField narrows the catalog's kinds to those that clients know.
func describeField(key catalog.Field) api.Field {
	field := api.Field{
		Key: key.Key, Label: cmp.Or(key.Label, key.Key), Kind: string(key.Kind), Required: key.Required,
		Description: key.Description, Default: key.Default, Multiline: key.Kind == catalog.Text,
	}
	switch key.Kind {
	case catalog.String, catalog.Text, catalog.URL, catalog.Proxy:
		field.Kind, field.EnvResolvable = "string", true
	case catalog.Secret:
		field.EnvResolvable = true
	case catalog.Object:
		if len(key.Fields) == 0 {
			field.Kind = "record"
		}
	}
	for _, value := range key.Values {
		field.Kind, field.EnvResolvable = "enum", false
		field.Options = append(field.Options, api.FieldOption{Value: value, Label: value})
	}
	for _, inner := range key.Fields {
		field.Properties = append(field.Properties, describeField(inner))
	}
	return field
}

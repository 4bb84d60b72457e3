package settings

import (
	"encoding/json"
	"slices"

	"github.com/chanfleet/chanfleet/internal/catalog"
)

// schema is the part of JSON Schema draft 7 that is used. Editors know that draft best.
type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Examples    []string           `json:"examples,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Minimum     *int               `json:"minimum,omitempty"`
	Maximum     int64              `json:"maximum,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Others      *schema            `json:"additionalProperties,omitempty"`
	AllOf       []*schema          `json:"allOf,omitempty"`
	If          *schema            `json:"if,omitempty"`
	Then        *schema            `json:"then,omitempty"`
}

// Schema returns the JSON Schema of a settings file, for editors.
func Schema() []byte {
	channel := schemaOf(catalog.Field{Kind: catalog.Object, Fields: catalog.Type{}.Keys()})
	channel.Properties["type"].Examples = catalog.Names()
	for _, typ := range catalog.Types() {
		own := slices.Clone(typ.Fields)
		for i := range own {
			own[i].Required = own[i].Required && !typ.Login
		}
		channel.AllOf = append(channel.AllOf, &schema{
			If:   &schema{Required: []string{"type"}, Properties: map[string]*schema{"type": {Enum: []string{typ.Name}}}},
			Then: schemaOf(catalog.Field{Kind: catalog.Object, Fields: own, Description: typ.Setup}),
		})
	}
	root := schemaOf(catalog.Field{Kind: catalog.Object, Label: "Chanfleet settings", Fields: catalog.TopLevel()})
	root.Dialect = "http://json-schema.org/draft-07/schema#"
	root.Properties["channels"] = &schema{Description: "The bots, by name.", Type: []string{"object"}, Others: channel}
	text, _ := json.MarshalIndent(root, "", "  ") //nolint:errchkjson // Strings and integers always encode.
	return append(text, '\n')
}

func schemaOf(field catalog.Field) *schema {
	s := &schema{Title: field.Label, Description: field.Description, Type: []string{"string"}}
	const variable = `^\$`
	switch field.Kind {
	case catalog.String, catalog.Secret, catalog.Text:
		s.Type = append(s.Type, "integer")
		if field.Values != nil {
			s.Type, s.AnyOf = nil, []*schema{{Enum: field.Values}, {Type: []string{"string"}, Pattern: variable}}
		}
	case catalog.Number:
		s.Type, s.Pattern, s.Minimum, s.Maximum = []string{"integer", "string"}, variable+`|^[0-9]+$`, new(0), field.Max
	case catalog.Boolean:
		s.Type, s.Pattern = []string{"boolean", "string"}, variable+`|^(true|false)$`
	case catalog.List:
		s.Type, s.Items = []string{"array"}, schemaOf(itemOf(field))
	case catalog.Object:
		s.describeObject(field)
	}
	return s
}

func (s *schema) describeObject(field catalog.Field) {
	s.Type, s.Properties = []string{"object"}, map[string]*schema{}
	if field.Shorthand != "" {
		s.Type, s.Examples = append(s.Type, "string"), PresetNames()
	}
	if field.Each != nil {
		s.Others = schemaOf(*field.Each)
	}
	for _, member := range field.Fields {
		s.Properties[member.Key] = schemaOf(member)
		if member.Required && member.Aliases == nil {
			s.Required = append(s.Required, member.Key)
		}
	}
}

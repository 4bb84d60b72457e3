package interaction

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp/jsonrpc"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
)

// property is a field of an elicitation's schema.
type property struct {
	field
	name string
	// values has each choice's JSON.
	values []json.RawMessage
	// own names the property that takes a typed answer in place of a choice, and
	// ownValue is the choice that goes with one, if any.
	own      string
	ownValue json.RawMessage
}

func parseElicitation(params string) (Request, error) {
	request := gjson.Parse(params)
	if mode := request.Get("mode").Str; mode != "form" && mode != "" {
		return nil, jsonrpc.ErrInvalidParams
	}
	properties, message := parseProperties(request.Get("requestedSchema")), text(request.Get("message"))
	if len(properties) == 0 {
		return confirmation(message), nil
	}
	if first := properties[0].question; len(properties) == 1 {
		first.Text = lines(append(strings.Split(first.GetText(), "\n"), message)...)
	} else {
		first.Intro = message
	}
	f := &form{result: func(ending action) (json.RawMessage, error) {
		content := map[string]json.RawMessage{}
		for _, p := range properties {
			p.encode(content)
		}
		return elicited(ending, content)
	}}
	for _, p := range properties {
		p.question.Text, p.question.Async = cmp.Or(p.question.GetText(), p.name), preset.AsksAsync(request)
		f.fields = append(f.fields, &p.field)
	}
	return f, nil
}

// confirmation is a form with no fields, which can only be accepted or declined.
func confirmation(message string) *form {
	only := &field{question: &agentpb.Question{Text: message, Input: agentpb.Input_INPUT_BOOLEAN, Choices: yesNo()}}
	return &form{fields: []*field{only}, result: func(ending action) (json.RawMessage, error) {
		if ending == accept && only.picked[0] != 0 {
			ending = decline
		}
		return elicited(ending, map[string]json.RawMessage{})
	}}
}

func yesNo() []*agentpb.Choice { return []*agentpb.Choice{{Label: "Yes"}, {Label: "No"}} }

func elicited(ending action, content map[string]json.RawMessage) (json.RawMessage, error) {
	if ending != accept {
		content = nil
	}
	return json.Marshal(struct {
		Action  action                     `json:"action"`
		Content map[string]json.RawMessage `json:"content,omitzero"`
	}{ending, content})
}

// parseProperties keeps the order in which the agent wrote them.
func parseProperties(schema gjson.Result) (all []*property) {
	byName, required := map[string]*property{}, map[string]bool{}
	for _, name := range schema.Get("required").Array() {
		required[name.Str] = true
	}
	schema.Get("properties").ForEach(func(key, value gjson.Result) bool {
		name := text(key)
		if main := byName[preset.OwnAnswerTo(name, value)]; main != nil && len(main.values) > 0 && !required[name] {
			main.own, main.question.Input = name, agentpb.Input_INPUT_TEXT
		} else if value.IsObject() {
			p := parseProperty(name, value)
			p.required, byName[name], all = required[name], p, append(all, p)
		}
		return true
	})
	return all
}

func parseProperty(name string, schema gjson.Result) *property {
	q := &agentpb.Question{Text: lines(text(schema.Get("title")), text(schema.Get("description")))}
	p := &property{field: field{question: q}, name: name}
	options, bounds := schema, [2]string{"minimum", "maximum"}
	switch schema.Get("type").Str {
	case "boolean":
		q.Input, q.Choices, p.values = agentpb.Input_INPUT_BOOLEAN, yesNo(), []json.RawMessage{[]byte("true"), []byte("false")}
		return p
	case "array":
		q.Input, q.Multiple, options, bounds = agentpb.Input_INPUT_TEXT, true, schema.Get("items"), [2]string{"minItems", "maxItems"}
	case "number":
		q.Input = agentpb.Input_INPUT_NUMBER
	case "integer":
		q.Input = agentpb.Input_INPUT_INTEGER
	default:
		q.Input, bounds = agentpb.Input_INPUT_TEXT, [2]string{"minLength", "maxLength"}
	}
	q.Minimum, q.Maximum = number(schema.Get(bounds[0])), number(schema.Get(bounds[1]))
	names := options.Get("enumNames").Array()
	for i, value := range options.Get("enum").Array() {
		label := value
		if i < len(names) {
			label = names[i]
		}
		p.offer(value, &agentpb.Choice{Label: text(label)})
	}
	for _, option := range slices.Concat(options.Get("oneOf").Array(), options.Get("anyOf").Array()) {
		if value := option.Get("const"); value.Exists() && preset.MeansOwnAnswer(option) {
			p.ownValue = []byte(value.Raw)
		} else if value.Exists() {
			p.offer(value, &agentpb.Choice{Label: cmp.Or(text(option.Get("title")), text(value)), Description: text(option.Get("description"))})
		}
	}
	return p
}

func (p *property) offer(value gjson.Result, choice *agentpb.Choice) {
	p.values, p.question.Choices = append(p.values, []byte(value.Raw)), append(p.question.Choices, choice)
	p.question.Input = agentpb.Input_INPUT_NONE
}

// encode adds the property's answer, if it has one.
func (p *property) encode(content map[string]json.RawMessage) {
	var values []json.RawMessage
	for _, i := range p.picked {
		values = append(values, p.values[i])
	}
	switch {
	case p.text == "":
	case p.own != "":
		if content[p.own] = marshal(p.text); p.ownValue != nil {
			values = append(values, p.ownValue)
		}
	case p.question.GetInput() == agentpb.Input_INPUT_TEXT:
		values = append(values, marshal(p.text))
	default:
		typed, _ := strconv.ParseFloat(p.text, 64) // It has passed fits.
		values = append(values, marshal(typed))
	}
	if len(values) > 0 && p.question.GetMultiple() {
		content[p.name] = marshal(values)
	} else if len(values) > 0 {
		content[p.name] = values[0]
	}
}

func marshal[T string | float64 | []json.RawMessage](value T) json.RawMessage {
	encoded, _ := json.Marshal(value) //nolint:errchkjson // The number is finite, and the parts are from a valid message.
	return encoded
}

func number(value gjson.Result) *float64 {
	if value.Type != gjson.Number {
		return nil
	}
	return new(value.Num)
}

// text is valid UTF-8, as a proto's string has to be.
func text(value gjson.Result) string { return strings.ToValidUTF8(value.String(), "\uFFFD") }

// lines joins texts, and leaves out those that are empty or said already.
func lines(texts ...string) string {
	seen := map[string]bool{"": true}
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool {
		repeated := seen[text]
		seen[text] = true
		return repeated
	}), "\n")
}

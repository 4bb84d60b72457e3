package acp

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// State is the modes and models of a session.
type State struct{ Modes, Models Menu }

// Menu is one thing that can be chosen for a session. It is never changed in place.
type Menu struct {
	Current string
	Choices []Choice
	// option is the ID of the config option that sets it, if it has no call of its own.
	option string
}

// Choice is a mode or a model.
type Choice struct{ ID, Name string }

// Find returns the ID of the choice that a person means by name. Qwen Code adds
// the provider to a model's ID, as in "qwen3-max(openai)".
func (m Menu) Find(name string) (string, bool) {
	for _, matches := range []func(Choice) bool{
		func(c Choice) bool { return c.ID == name },
		func(c Choice) bool { return strings.EqualFold(c.ID, name) || strings.EqualFold(c.Name, name) },
		func(c Choice) bool { return strings.HasPrefix(c.ID, name+"(") },
	} {
		if i := slices.IndexFunc(m.Choices, matches); i >= 0 {
			return m.Choices[i].ID, true
		}
	}
	return "", false
}

// IDs lists the choices.
func (m Menu) IDs() []string {
	ids := make([]string, len(m.Choices))
	for i, choice := range m.Choices {
		ids[i] = choice.ID
	}
	return ids
}

// ParseState reads the answer that opens a session. Agents offer modes and models
// in fields of their own, as config options, or both ways.
func ParseState(answer gjson.Result) State {
	modes, models := answer.Get("modes"), answer.Get("models")
	state := State{
		Modes:  Menu{Current: own(modes.Get("currentModeId")), Choices: choices(modes.Get("availableModes"), "id")},
		Models: Menu{Current: own(models.Get("currentModelId")), Choices: choices(models.Get("availableModels"), "modelId")},
	}
	return state.withOptions(answer)
}

// After returns the state after an update of kind UpdateMode or UpdateOptions.
func (s State) After(u Update) State {
	update := gjson.Parse(u.Raw)
	if u.Kind == UpdateMode {
		s.Modes.Current = cmp.Or(own(update.Get("currentModeId")), own(update.Get("modeId")))
	}
	return s.withOptions(update)
}

func (s State) withOptions(holder gjson.Result) State {
	for _, option := range holder.Get("configOptions").Array() {
		menu := Menu{
			Current: own(option.Get("currentValue")),
			Choices: choices(option.Get("options"), "value"),
			option:  own(option.Get("id")),
		}
		switch cmp.Or(option.Get("category").Str, menu.option) {
		case "model":
			s.Models = menu
		case "mode":
			if s.Modes.option == "" && len(s.Modes.Choices) > 0 {
				s.Modes.Current = menu.Current
			} else {
				s.Modes = menu
			}
		}
	}
	return s
}

func choices(list gjson.Result, idKey string) []Choice {
	var all []Choice
	for _, item := range list.Array() {
		members := []gjson.Result{item}
		if group := item.Get("options"); group.IsArray() {
			members = group.Array()
		}
		for _, member := range members {
			if id := own(member.Get(idKey)); id != "" {
				all = append(all, Choice{ID: id, Name: cmp.Or(own(member.Get("name")), id)})
			}
		}
	}
	return all
}

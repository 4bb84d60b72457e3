package acp

import (
	"encoding/json"
	"slices"
)

// HasInput reports whether a call's arguments are exactly those of a JSON object.
func (t Tool) HasInput(input json.RawMessage) bool {
	if len(input) == 0 {
		return len(t.Arguments) == 0
	}
	other := ParseTool(`{"rawInput":` + string(input) + `}`).Arguments
	return len(other) == len(t.Arguments) && !slices.ContainsFunc(other, func(a Argument) bool { return !slices.Contains(t.Arguments, a) })
}

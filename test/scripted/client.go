package scripted

import (
	"context"
	"encoding/json"
	"strings"
)

// callClient calls one of the client's methods for the session, and says the result.
func (t *turn) callClient(ctx context.Context, argument string) error {
	method, text, _ := strings.Cut(argument, " ")
	var params object
	if err := json.Unmarshal([]byte(text), &params); err != nil {
		return err
	}
	params["sessionId"] = t.client.ID
	var result json.RawMessage
	err := t.client.Conn.Call(ctx, method, params, &result)
	t.client.Say("`" + string(result) + "`")
	return err
}

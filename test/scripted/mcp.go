package scripted

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

// Use returns the directive that calls a tool of the session's MCP server, with arguments in JSON.
func Use(tool, arguments string) string { return Do("mcp", tool+" "+arguments) }

// CallTool returns a tool's result, after "done: " or "failed: ".
func CallTool(ctx context.Context, server acp.MCPServer, tool, arguments string) (string, error) {
	body, err := json.Marshal(object{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": object{"name": tool, "arguments": json.RawMessage(arguments)}})
	if err != nil {
		return "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, server.URL, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	for _, header := range server.Headers {
		request.Header.Set(header.Name, header.Value)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch result := gjson.GetBytes(answer, "result"); {
	case err != nil || !result.Exists():
		return "", errors.Join(err, fmt.Errorf("%s: %s", response.Status, answer))
	case result.Get("isError").Bool():
		return "failed: " + result.Get("content.0.text").Str, nil
	default:
		return "done: " + result.Get("content.0.text").Str, nil
	}
}

func (t *turn) useTool(ctx context.Context, call string) error {
	if len(t.prompt.Servers) == 0 {
		return errors.New("the session has no MCP server")
	}
	tool, arguments, _ := strings.Cut(call, " ")
	result, err := CallTool(ctx, t.prompt.Servers[0], tool, arguments)
	t.client.Say(result + "\n\n")
	return err
}

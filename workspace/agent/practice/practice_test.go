package practice_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/chanfleet/chanfleet/workspace/agent/practice"
)

// client is the SDK's, so the agent is held to an implementation other than ours.
type client struct {
	sdk.Client
	option  sdk.PermissionOptionKind
	onChunk func()

	mu     sync.Mutex
	chunks []string
	asked  []sdk.ToolCallLocation
}

func (c *client) SessionUpdate(_ context.Context, n sdk.SessionNotification) error {
	if chunk := n.Update.AgentMessageChunk; chunk != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.chunks = append(c.chunks, chunk.Content.Text.Text)
		c.onChunk()
	}
	return nil
}

func (c *client) RequestPermission(_ context.Context, r sdk.RequestPermissionRequest) (answer sdk.RequestPermissionResponse, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.asked, _ = r.ToolCall.Locations.Value()
	for _, option := range r.Options {
		if option.Kind == c.option {
			answer.Outcome = sdk.NewRequestPermissionOutcomeSelected(option.OptionId)
		}
	}
	return answer, nil
}

func connect(t *testing.T, c *client) *sdk.ClientSideConnection {
	stdin, toAgent := io.Pipe()
	fromAgent, stdout := io.Pipe()
	go func() { _ = stdout.CloseWithError(practice.Run(t.Context(), stdin, stdout)) }()
	t.Cleanup(func() { _ = toAgent.Close() })
	conn := sdk.NewClientSideConnection(c, toAgent, fromAgent)
	if greeting, err := conn.Initialize(t.Context(), sdk.InitializeRequest{ProtocolVersion: 1}); err != nil {
		t.Fatal(greeting, err)
	}
	return conn
}

func TestPractice(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "notes.txt"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		prompt string
		option sdk.PermissionOptionKind
		want   string
		stop   sdk.StopReason
	}{
		{"Never delete files.\nhello", "", "I am Chanfleet's **practice agent**", sdk.StopReasonEndTurn},
		{"Files", sdk.PermissionOptionKindAllowOnce, "Thank you. The folder holds:\n\n    notes.txt\n\nA real agent", sdk.StopReasonEndTurn},
		{"files", sdk.PermissionOptionKindRejectOnce, "That was not allowed", sdk.StopReasonEndTurn},
		{"count", "", "1, ", sdk.StopReasonCancelled},
	} {
		t.Run(c.prompt, func(t *testing.T) {
			t.Parallel()
			opened, err := connect(t, &client{}).NewSession(t.Context(), sdk.NewSessionRequest{Cwd: dir, McpServers: []sdk.McpServer{}})
			if err != nil {
				t.Fatal(err)
			}
			id, user := opened.SessionId, &client{option: c.option}
			var conn *sdk.ClientSideConnection
			user.onChunk = func() {
				if c.stop == sdk.StopReasonCancelled {
					_ = conn.Cancel(t.Context(), sdk.CancelNotification{SessionId: id})
				}
			}
			conn = connect(t, user)
			if _, err := conn.LoadSession(t.Context(), sdk.LoadSessionRequest{SessionId: id, Cwd: dir, McpServers: []sdk.McpServer{}}); err != nil {
				t.Fatal(err)
			}
			end, err := conn.Prompt(t.Context(), sdk.PromptRequest{SessionId: id, Prompt: []sdk.ContentBlock{sdk.TextBlock(c.prompt)}})
			user.mu.Lock()
			defer user.mu.Unlock()
			if text := strings.Join(user.chunks, ""); err != nil || end.StopReason != c.stop || !strings.HasPrefix(text, c.want) {
				t.Errorf("got %q, %q and %v", text, end.StopReason, err)
			}
			if c.option != "" && (len(user.asked) != 1 || user.asked[0].Path != dir) {
				t.Errorf("it asked about %v, want %s", user.asked, dir)
			}
		})
	}
}

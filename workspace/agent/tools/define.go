package tools

import (
	"context"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chanfleet/chanfleet/internal/version"
	"github.com/chanfleet/chanfleet/proto/agentpb"
)

// Every word in this file is read by the model on each of its calls, so keep them few.

const instructions = "The user reads your answers in a chat app, and cannot see your files. These tools act in that chat. " +
	"For reminders and anything else that is to happen later, use `schedule`: other timers do not survive a restart."

// The two names of the tool that asks. A session has one of them.
const (
	AskUser     = "ask_user"
	AskQuestion = "ask_question"
)

// Hint is the instructions as a note in a prompt, with the names to look up.
func Hint() string {
	prefix := "mcp__" + Name + "__"
	return "\n\n[You have these tools, which you may need to look up first: " + prefix + strings.Join(Names(), ", "+prefix) + ". " + instructions + "]"
}

// Names lists the tools.
func Names() []string {
	return []string{"send_file", "send_message", AskUser, "schedule", "list_schedules", "cancel_schedule", "remember"}
}

type sendFile struct {
	Path    string `json:"path" jsonschema:"A file inside the working folder"`
	Caption string `json:"caption,omitempty"`
}

func (in sendFile) do(ctx context.Context, t Turn) (string, error) {
	return t.call(ctx, &agentpb.ChatCall{Tool: &agentpb.ChatCall_SendFile_{SendFile: &agentpb.ChatCall_SendFile{Path: in.Path, Caption: in.Caption}}})
}

type sendMessage struct {
	Text string `json:"text" jsonschema:"Markdown"`
}

func (in sendMessage) do(ctx context.Context, t Turn) (string, error) {
	return t.call(ctx, &agentpb.ChatCall{Tool: &agentpb.ChatCall_SendMessage_{SendMessage: &agentpb.ChatCall_SendMessage{Text: in.Text}}})
}

type schedule struct {
	Prompt string `json:"prompt" jsonschema:"What to do then. It runs in a new session, so include all it needs. Example: Remind the user to call Sam."`
	In     string `json:"in,omitempty" jsonschema:"Once, after a delay: 20m, 1h30m, 2d"`
	At     string `json:"at,omitempty" jsonschema:"Once, at a local time: 15:30, tomorrow 09:00, 2030-12-24 18:00"`
	Cron   string `json:"cron,omitempty" jsonschema:"Repeatedly, by five cron fields"`
	Zone   string `json:"time_zone,omitempty" jsonschema:"IANA name. Leave out for the chat's own."`
}

func (in schedule) do(ctx context.Context, t Turn) (string, error) {
	return t.call(ctx, &agentpb.ChatCall{Tool: &agentpb.ChatCall_Schedule_{Schedule: &agentpb.ChatCall_Schedule{
		Prompt: in.Prompt, In: in.In, At: in.At, Cron: in.Cron, Zone: in.Zone,
	}}})
}

type listSchedules struct{}

func (listSchedules) do(ctx context.Context, t Turn) (string, error) {
	return t.call(ctx, &agentpb.ChatCall{Tool: &agentpb.ChatCall_ListSchedules_{ListSchedules: &agentpb.ChatCall_ListSchedules{}}})
}

type cancelSchedule struct {
	ID string `json:"id"`
}

func (in cancelSchedule) do(ctx context.Context, t Turn) (string, error) {
	return t.call(ctx, &agentpb.ChatCall{Tool: &agentpb.ChatCall_CancelSchedule_{CancelSchedule: &agentpb.ChatCall_CancelSchedule{Id: in.ID}}})
}

type remember struct {
	Note string `json:"note" jsonschema:"At most 500 characters"`
}

func (in remember) do(ctx context.Context, t Turn) (string, error) {
	return t.call(ctx, &agentpb.ChatCall{Tool: &agentpb.ChatCall_Remember_{Remember: &agentpb.ChatCall_Remember{Note: in.Note}}})
}

func (s *Server) define(questionTool string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: Name, Version: version.String()}, &mcp.ServerOptions{
		Instructions: instructions, Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	add[sendFile](s, server, "send_file", "Send a file or image to the user's chat now.")
	add[sendMessage](s, server, "send_message",
		"Send the user a message now, while you go on working. Your final answer reaches the chat by itself, so do not send that.")
	add[question](s, server, questionTool, "Ask the user a question in the chat, and wait for the answer.")
	add[schedule](s, server, "schedule",
		"Set a reminder, or run a prompt later or repeatedly. The result goes to this chat. Survives restarts, unlike other timers. Give one of in, at and cron.")
	add[listSchedules](s, server, "list_schedules", "List this chat's reminders and schedules.")
	add[cancelSchedule](s, server, "cancel_schedule", "Cancel a reminder or schedule of this chat.")
	add[remember](s, server, "remember", "Keep a note that the user wants every later session in this chat to know.")
	return server
}

// input is a tool's arguments, from which the library derives its schema.
type input interface {
	do(context.Context, Turn) (string, error)
}

func add[In input](s *Server, server *mcp.Server, name, description string) {
	tool := &mcp.Tool{
		Name: name, Description: description,
		// They reach only the person's own chat, which shows each change. Some agents then do not ask.
		Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(false), ReadOnlyHint: name == "list_schedules"},
		// Claude would otherwise spend a model call on looking them up.
		Meta: mcp.Meta{"anthropic/alwaysLoad": true},
	}
	mcp.AddTool(server, tool, func(ctx context.Context, request *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		scope, _ := s.scopeOf(request.Extra.Header) // It was checked on the way in.
		turn, err := s.find(ctx, Use{Scope: scope, Tool: name, Arguments: request.Params.Arguments})
		if err != nil {
			return nil, nil, err
		}
		text, err := in.do(ctx, turn)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, err
	})
}

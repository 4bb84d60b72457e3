package acp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"github.com/chanfleet/chanfleet/workspace/agent/acp/jsonrpc"
)

const chunkLine = `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"0000a1b2-0000-4000-8000-000000000001",` +
	`"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"word "}}}}` + "\n"

func marshal(t *testing.T, value any) string {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// roundTrip holds a value of ours against the SDK's type: that must accept it, and
// keep every field.
func roundTrip[SDK any](t *testing.T, ours any) {
	t.Helper()
	var theirs SDK
	if err := json.Unmarshal([]byte(marshal(t, ours)), &theirs); err != nil {
		t.Fatalf("%T: %v", theirs, err)
	}
	same(t, gjson.Parse(marshal(t, theirs)).Value(), gjson.Parse(marshal(t, ours)).Value())
}

func TestWhatWeSendMatchesTheSDK(t *testing.T) {
	enter := SessionParams{Cwd: "/w", MCPServers: []MCPServer{}}
	roundTrip[sdk.NewSessionRequest](t, enter)
	enter.SessionID = "s"
	roundTrip[sdk.LoadSessionRequest](t, enter)
	roundTrip[sdk.PromptRequest](t, SessionParams{SessionID: "s", Prompt: Blocks(
		Text("hi"), Block{Type: "image", Mime: "image/png", Data: []byte{1}}, Block{Type: "resource_link", URI: "file:///a", Name: "a"})})
	roundTrip[sdk.CancelNotification](t, SessionParams{SessionID: "s"})
	roundTrip[sdk.SetSessionModeRequest](t, SessionParams{SessionID: "s", ModeID: "m"})
	roundTrip[sdk.SetSessionConfigOptionRequest](t, SessionParams{SessionID: "s", ConfigID: "model", Value: "m"})
	roundTrip[sdk.RequestPermissionResponse](t, Verdict{Option{ID: "yes"}.Outcome()})
	roundTrip[sdk.RequestPermissionResponse](t, Verdict{Option{}.Outcome()})
	same(t,
		[]string{MethodInitialize, MethodNew, MethodLoad, MethodResume, MethodClose, MethodPrompt, MethodCancel, MethodSetMode, MethodSetOption, MethodUpdate, MethodPermission},
		[]string{
			sdk.AgentMethodInitialize, sdk.AgentMethodSessionNew, sdk.AgentMethodSessionLoad, sdk.AgentMethodSessionResume,
			sdk.AgentMethodSessionClose, sdk.AgentMethodSessionPrompt, sdk.AgentMethodSessionCancel, sdk.AgentMethodSessionSetMode,
			sdk.AgentMethodSessionSetConfigOption, sdk.ClientMethodSessionUpdate, sdk.ClientMethodSessionRequestPermission,
		})
}

func TestWhatTheSDKSendsIsUnderstood(t *testing.T) {
	from := func(update sdk.SessionUpdate) Update {
		return parseUpdate(marshal(t, sdk.SessionNotification{SessionId: "s", Update: update}), false)
	}
	text := from(sdk.UpdateAgentMessageText("a <b> \"é\" 🙂\n"))
	same(t, []string{text.Session, text.Kind, text.Content().Text}, []string{"s", UpdateMessage, "a <b> \"é\" 🙂\n"})
	same(t, from(sdk.UpdateAgentMessage(sdk.ImageBlock("AQI=", "image/png"))).Content(), Block{Type: "image", Mime: "image/png", Data: []byte{1, 2}})

	edit := from(sdk.StartToolCall("c", "Edit", sdk.WithStartKind(sdk.ToolKindEdit),
		sdk.WithStartLocations([]sdk.ToolCallLocation{{Path: "/w/a"}}),
		sdk.WithStartContent([]sdk.ToolCallContent{sdk.ToolDiffContent("/w/b", "new")})))
	same(t, edit.Kind, UpdateTool)
	same(t, ParseTool(edit.Raw), Tool{ID: "c", Title: "Edit", Kind: "edit", Paths: []string{"/w/a", "/w/b"}, Arguments: []Argument{{"path", "/w/a"}}, Diffs: []Diff{{Path: "/w/b", New: "new"}}})
}

func TestToolsAndContent(t *testing.T) {
	same(t, ParseTool(`{"rawInput":{"command":["sh","-c","rm a; ls"]}}`).Command, `sh -c "rm a; ls"`)
	same(t, ParseTool(`{"rawInput":{"url":"u","n":[1]}}`).Arguments, []Argument{{"url", "u"}, {"n", "[1]"}})
	same(t, ParseTool(`{"rawInput":{"file_path":"/a"}}`).Merge(ParseTool(`{"locations":[{"path":"/b"}]}`)).Paths, []string{"/a", "/b"})

}

func TestMenus(t *testing.T) {
	state := ParseState(gjson.Parse(`{"configOptions":[
		{"id":"how","category":"mode","currentValue":"build","options":[{"value":"build"},{"value":"plan"}]},
		{"id":"model","currentValue":"a","options":[{"group":"g","options":[{"value":"a","name":"Model A"},{"value":"b(x)"}]}]}]}`))
	same(t, state.Modes, Menu{Current: "build", Choices: []Choice{{"build", "build"}, {"plan", "plan"}}, option: "how"})
	for name, want := range map[string]string{"a": "a", "model a": "a", "b": "b(x)", "c": "", "": ""} {
		got, _ := state.Models.Find(name)
		same(t, got, want)
	}
}

type listener func(Update)

func (l listener) Update(u Update) { l(u) }
func (listener) Request(r Request) { r.Reply(nil, jsonrpc.ErrUnknownMethod) }

// unmarked is the dialect of an agent that has no marks.
type unmarked struct{}

func (unmarked) Annotate(u Update) Update      { return u }
func (unmarked) Notification(_, _ string) Mark { return Mark{} }

func read(in io.Reader, l listener) error {
	a := &Agent{client: Client{Listener: l}}
	a.dialect.Store(new(Dialect(unmarked{})))
	a.conn = jsonrpc.New(jsonrpc.Config{In: in, Out: io.Discard, Handle: a.handle})
	return a.conn.Run()
}

func TestReaderPassesEachChunkOn(t *testing.T) {
	var texts []string
	err := read(strings.NewReader(chunkLine+chunkLine), func(u Update) { texts = append(texts, u.Content().Text) })
	same(t, err, nil)
	same(t, texts, []string{"word ", "word "})
}

func FuzzReader(f *testing.F) {
	f.Add([]byte(chunkLine))
	f.Add([]byte(strings.Replace(chunkLine, "word", "\xff\\ud83d", 1)))
	f.Add([]byte(`{"id":1,"method":"session/request_permission","params":{"toolCall":[],"options":[{}]}}`))
	f.Fuzz(func(t *testing.T, input []byte) {
		err := read(bytes.NewReader(input), func(u Update) {
			content, tool := u.Content(), ParseTool(u.Raw)
			if !utf8.ValidString(content.Text + content.URI + tool.Title + tool.Command + fmt.Sprint(tool.Arguments) + State{}.After(u).Modes.Current) {
				t.Errorf("invalid UTF-8 from %q", u.Raw)
			}
		})
		if err != nil {
			t.Error(err)
		}
	})
}

func BenchmarkChunk(b *testing.B) {
	in := strings.NewReader(strings.Repeat(chunkLine, b.N))
	b.ReportAllocs()
	b.ResetTimer()
	size := 0
	if err := read(in, func(u Update) { size += len(u.Content().Text) }); err != nil || size != 5*b.N {
		b.Fatal(size, err)
	}
}

// Package scripted is an ACP agent for tests, which does what the prompt tells it
// to. The test binary is the agent: call Main first in TestMain, then New.
//
// Directives stand anywhere in a prompt, and run in order. With none, the answer
// is "ok". An argument is percent-decoded; Do encodes one.
//
//	@@say(TEXT)      say TEXT
//	@@echo           say the whole prompt
//	@@chunks(N)      say Chunks(N), in N pieces
//	@@huge(N)        say N times "x", on one line
//	@@list(N)        say a list of N items
//	@@tool(TITLE)    call a tool
//	@@ask(COMMAND)   ask to run a command, and say "allowed", "always", "denied" or "cancelled"
//	@@edit(PATH)     the same for an edit, which does not happen
//	@@call(JSON)     the same for any tool call
//	@@mcp(TOOL JSON)  call a tool of the session's MCP server, and say its result
//	@@client(METHOD JSON)  call a method of the client, and say its result as code
//	@@update(JSON)   send any update
//	@@write(PATH=TEXT)  write a file, without asking
//	@@sh(SCRIPT)     run a shell script, without asking, and say its output
//	@@wait(GATE)     wait for Agent.Open, or a cancel
//	@@stuck(GATE)    wait for Agent.Open, and ignore a cancel
//	@@sleep(MS)      wait that long, or for a cancel
//	@@later(GATE)    run the message's further directives after Agent.Open, outside the turn
//	@@crash          exit with status 3
//	@@fail(MESSAGE)  answer with an error
//	@@stop(REASON)   end with that stop reason
//	@@usage(N)       report N tokens in, 2N out, and a context with 3N of 10N used
//	@@image          show PNG
//	@@link(URI)      show a link to a resource
//	@@env            say the environment, a variable on each line
//	@@count          say how many prompts the session has had, in any process
//	@@mode(ID)       switch the session's mode
//	@@stderr(TEXT)   write a line to standard error
//	@@garbage(TEXT)  write a line that is no message
//	@@request(NAME)  call a method of the client, and say the error's code
//	@@child          start a child that ignores SIGTERM, and say its PID
package scripted

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

const (
	// Arg is the first argument that makes Main run the agent.
	Arg = "scripted-agent"
	// History is what the agent replays when it loads a session. No chat may show it.
	History = "REPLAYED HISTORY"
	// PNG is the image of @@image: one transparent pixel.
	PNG = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x00\x01\x00\x00\x00\x01\x08\x06\x00\x00\x00\x1f\x15\xc4\x89" +
		"\x00\x00\x00\nIDATx\x9cc\x00\x01\x00\x00\x05\x00\x01\r\n-\xb4\x00\x00\x00\x00IEND\xaeB`\x82"

	patience     = time.Minute
	pollInterval = 5 * time.Millisecond
)

// Main runs the agent and exits, if this process was started as one.
func Main() {
	if len(os.Args) > 1 && os.Args[1] == Arg {
		os.Exit(Run(os.Args[2:]))
	}
}

// Do returns a directive whose argument may hold anything.
func Do(verb, argument string) string { return "@@" + verb + "(" + url.PathEscape(argument) + ")" }

// Chunks is the text of @@chunks(n).
func Chunks(n int) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(chunk(i))
	}
	return text.String()
}

func chunk(i int) string { return fmt.Sprintf("c%05d ", i) }

// Prompt is a prompt as the agent received it.
type Prompt struct {
	PID                int
	Session, Cwd, Text string
	Images             []Image
	Links              []string
	Mode, Model        string
	Servers            []acp.MCPServer
	// Overlap says that the session had a running turn in this process.
	Overlap bool
	// Joined says that it is a steering message, which ran as part of another's turn.
	Joined bool
}

// Image is an image or a recording in a prompt.
type Image struct {
	Mime string
	Data []byte
}

// Call is a request other than a prompt, as the agent received it.
type Call struct {
	PID             int
	Method, Session string
}

// Agent is a test's handle on all agent processes that share one folder.
type Agent struct {
	// Dir holds the logs, the sessions and the gates.
	Dir   string
	t     testing.TB
	flags []string
}

// New prepares an agent with the flags of Run. It starts nothing.
func New(t testing.TB, flags ...string) *Agent {
	return &Agent{Dir: t.TempDir(), t: t, flags: flags}
}

// Config is the agent as a setting.
func (a *Agent) Config() config.Agent {
	self, err := os.Executable()
	a.must(err)
	return config.Agent{
		Command: self,
		Args:    append([]string{Arg, "-dir", a.Dir}, a.flags...),
		Env:     map[string]string{"GORACE": "atexit_sleep_ms=0"},
	}
}

// Setting is the value of "agent" in a settings file.
func (a *Agent) Setting(moreFlags ...string) json.RawMessage {
	c := a.Config()
	setting, err := json.Marshal(map[string]any{"command": c.Command, "args": append(c.Args, moreFlags...), "env": c.Env})
	a.must(err)
	return setting
}

// Open opens a gate for good.
func (a *Agent) Open(gate string) { a.must(os.WriteFile(gatePath(a.Dir, gate), nil, 0o600)) }

// LogOut makes the agent refuse to open, load and prompt sessions, until LogIn.
func (a *Agent) LogOut() { a.must(os.WriteFile(filepath.Join(a.Dir, loggedOutFile), nil, 0o600)) }

// LogIn undoes LogOut.
func (a *Agent) LogIn() { a.must(os.Remove(filepath.Join(a.Dir, loggedOutFile))) }

// Hold makes the agent refuse to load a session, as if a terminal had it, until release.
func (a *Agent) Hold(session string) (release func()) {
	held := sessionPath(a.Dir, session) + heldSuffix
	a.must(os.WriteFile(held, nil, 0o600))
	return func() { a.must(os.Remove(held)) }
}

// Lose makes a session impossible to load.
func (a *Agent) Lose(session string) { a.must(os.Remove(sessionPath(a.Dir, session))) }

// Prompts returns the prompts so far whose text contains part, oldest first.
func (a *Agent) Prompts(part string) []Prompt {
	return slices.DeleteFunc(readLog[Prompt](a, promptLog), func(p Prompt) bool { return !strings.Contains(p.Text, part) })
}

// Await waits for the first prompt whose text contains part.
func (a *Agent) Await(part string) Prompt {
	a.t.Helper()
	return a.AwaitN(part, 1)[0]
}

// AwaitN waits until at least n prompts contain part, and returns them.
func (a *Agent) AwaitN(part string, n int) []Prompt {
	a.t.Helper()
	return await(a, part, n, a.Prompts)
}

// Calls returns the requests so far with that method, such as "session/load".
func (a *Agent) Calls(method string) []Call {
	return slices.DeleteFunc(readLog[Call](a, callLog), func(c Call) bool { return c.Method != method })
}

// AwaitCalls waits for at least n requests with that method. Each process gets one "initialize".
func (a *Agent) AwaitCalls(method string, n int) []Call {
	a.t.Helper()
	return await(a, method, n, a.Calls)
}

func await[T any](a *Agent, what string, n int, list func(string) []T) []T {
	a.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(pollInterval) {
		found := list(what)
		if len(found) >= n {
			return found
		}
		if time.Now().After(deadline) {
			a.t.Fatalf("the agent got %q %d times, want %d", what, len(found), n)
		}
	}
}

func readLog[T any](a *Agent, name string) []T {
	data, err := os.ReadFile(filepath.Join(a.Dir, name))
	if !errors.Is(err, fs.ErrNotExist) {
		a.must(err)
	}
	var entries []T
	for line := range bytes.Lines(data) {
		var entry T
		// A line can be half written, now or by an agent that was killed.
		if json.Unmarshal(line, &entry) == nil {
			entries = append(entries, entry)
		}
	}
	return entries
}

func (a *Agent) must(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}

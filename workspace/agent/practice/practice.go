// Package practice is an agent with no model, for trying Chanfleet before a real
// one is installed. It reads the names in its folder, and changes nothing.
package practice

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/internal/version"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/acp/jsonrpc"
	"github.com/chanfleet/chanfleet/workspace/agent/acp/server"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
)

const (
	idPrefix  = "practice-"
	wordDelay = 15 * time.Millisecond
	countTo   = 30
	maxListed = 30
)

const introduction = "I am Chanfleet's **practice agent**. I have no model, so I cannot understand you, " +
	"but I can show what working with a real agent is like. Send one of these words:\n\n" +
	"- `files`: I ask for your permission, and then list the files in this workspace.\n" +
	"- `fix`: I act out a bug fix, with a plan, a todo list, edits and test runs.\n" +
	"- `edit`: I show you a diff to approve.\n" +
	"- `question`: I ask you to choose.\n" +
	"- `plan`: I propose a plan.\n" +
	"- `later`: I answer now, and speak up again by myself.\n" +
	"- `count`: I count slowly, so that you can stop me with `/stop`, or add a message while I work.\n\n" +
	"I only pretend to edit files and to run commands. " +
	"For real work, install an agent such as Qwen Code, and name it as `agent` in the settings."

const afterAsking = "\n\nA real agent asks in the same way before it edits a file or runs a command. " +
	"Next, send `fix` to supervise a whole task, or `count` to try stopping a turn."

// Run speaks the Agent Client Protocol until stdin or ctx ends.
func Run(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	return server.Serve(ctx, stdin, stdout, &agent{dirs: map[string]string{}, counting: map[string]chan string{}, life: ctx})
}

type agent struct {
	// life bounds what outlasts a turn.
	life context.Context

	mu       sync.Mutex
	dirs     map[string]string      // by session
	counting map[string]chan string // takes the messages that join a session's count
}

func (a *agent) Call(method string, params acp.SessionParams, _ server.Session) (any, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch method {
	case acp.MethodInitialize:
		greeting := acp.Greeting{Version: acp.Version, Info: acp.Implementation{Name: preset.Practice, Version: version.String()}}
		greeting.Capabilities.Load, greeting.Capabilities.Session.Close = true, &struct{}{}
		greeting.Meta.Steering.Supported = true
		return greeting, nil
	case acp.MethodSteer:
		var prompt []acp.Block
		if err := json.Unmarshal(params.Prompt, &prompt); err != nil {
			return nil, jsonrpc.ErrInvalidParams
		}
		select {
		case a.counting[params.SessionID] <- lastLine(prompt):
			return acp.Steering{Outcome: acp.Injected}, nil
		default:
			return acp.Steering{Outcome: "promptRequired"}, nil
		}
	case acp.MethodNew:
		id := idPrefix + rand.Text()
		a.dirs[id] = params.Cwd
		return acp.SessionParams{SessionID: id}, nil
	case acp.MethodLoad:
		// A session has no history, so any of ours can be loaded.
		if !strings.HasPrefix(params.SessionID, idPrefix) {
			return nil, unknownSession()
		}
		a.dirs[params.SessionID] = params.Cwd
		return nil, nil
	case acp.MethodClose:
		delete(a.dirs, params.SessionID)
		return nil, nil
	}
	return nil, jsonrpc.ErrUnknownMethod
}

func unknownSession() error {
	return &jsonrpc.Error{Code: acp.CodeNotFound, Message: "Session not found"}
}

func (a *agent) Prompt(ctx context.Context, s server.Session, prompt []acp.Block) (acp.Stop, error) {
	a.mu.Lock()
	dir, open := a.dirs[s.ID]
	a.mu.Unlock()
	var err error
	switch request := lastLine(prompt); {
	case !open:
		err = unknownSession()
	case strings.Contains(request, "file"):
		err = listFiles(ctx, s, dir)
	case strings.Contains(request, "count"):
		err = a.count(ctx, s)
	case strings.Contains(request, "fix"):
		err = fix(ctx, s, dir)
	case strings.Contains(request, "edit"):
		err = showEdit(ctx, s, dir)
	case strings.Contains(request, "question"):
		err = showQuestion(ctx, s)
	case strings.Contains(request, "plan"):
		err = showPlan(ctx, s)
	case strings.Contains(request, "later"):
		go speakLater(a.life, s)
		err = stream(ctx, s, "I have started a build in the background, and will tell you when it ends.", wordDelay)
	default:
		err = stream(ctx, s, introduction, wordDelay)
	}
	return acp.Stop{Reason: acp.StopEndTurn}, err
}

// lastLine is what the person wrote last. Instructions and quotes come before it.
func lastLine(prompt []acp.Block) string {
	var line string
	for _, block := range prompt {
		if text := strings.TrimSpace(block.Text); text != "" {
			line = text[strings.LastIndexByte(text, '\n')+1:]
		}
	}
	return strings.ToLower(line)
}

// listFiles says nothing before it asks: a chat gets a turn's text as one reply,
// which stands below the question and must read as coming after it.
func listFiles(ctx context.Context, s server.Session, dir string) error {
	tool := server.Tool{ID: rand.Text(), Title: "List the files in this folder", Kind: "read", Locations: []server.Location{{Path: dir}}}
	s.Begin(tool)
	choice, err := s.Ask(ctx, tool,
		acp.Option{ID: "allow", Name: "Allow", Kind: acp.AllowOnce},
		acp.Option{ID: "deny", Name: "Deny", Kind: acp.RejectOnce})
	if err != nil {
		return err
	}
	if !choice.Allows() {
		s.Finish(tool.ID, false)
		return stream(ctx, s, "That was not allowed, so I have not looked."+afterAsking, wordDelay)
	}
	entries, err := os.ReadDir(dir)
	s.Finish(tool.ID, err == nil)
	if err != nil {
		return err
	}
	s.Say(listing(entries))
	return stream(ctx, s, afterAsking, wordDelay)
}

func listing(entries []os.DirEntry) string {
	if len(entries) == 0 {
		return "Thank you. The folder is empty."
	}
	var text strings.Builder
	text.WriteString("Thank you. The folder holds:\n\n")
	for _, entry := range entries[:min(len(entries), maxListed)] {
		// An indented block shows any name as it is.
		text.WriteString("    " + strings.NewReplacer("\n", " ", "\r", " ").Replace(entry.Name()))
		if entry.IsDir() {
			text.WriteByte('/')
		}
		text.WriteByte('\n')
	}
	if more := len(entries) - maxListed; more > 0 {
		fmt.Fprintf(&text, "\nAnd %d more.", more)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func stream(ctx context.Context, s server.Session, text string, delay time.Duration) error {
	for word := range strings.SplitAfterSeq(text, " ") {
		if s.Say(word); !routines.Sleep(ctx, delay) {
			return ctx.Err()
		}
	}
	return nil
}

// count ends early for a message that joins its turn.
func (a *agent) count(ctx context.Context, s server.Session) error {
	joined := make(chan string)
	a.mu.Lock()
	a.counting[s.ID] = joined
	a.mu.Unlock()
	defer func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.counting, s.ID)
	}()
	for n := range countTo {
		s.Say(fmt.Sprintf("%d, ", n+1))
		select {
		case <-time.After(time.Second):
		case <-joined:
			s.Say("\n\nYour message has reached me in the middle of my turn, with nothing cancelled. A real agent would now take it into account.")
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	s.Say("done.")
	return nil
}

// Called reports whether this process was started as the practice agent.
func Called() bool { return len(os.Args) == 2 && os.Args[1] == preset.PracticeArg }

// Main is that process, and returns its exit code.
func Main() int {
	if err := Run(context.Background(), os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "practice agent:", err)
		return 1
	}
	return 0
}

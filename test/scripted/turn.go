package scripted

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/acp/jsonrpc"
	"github.com/chanfleet/chanfleet/workspace/agent/acp/server"
)

var directive = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`@@([a-z]+)(?:\(([^)]*)\))?`) })

// turn acts out one prompt.
type turn struct {
	agent   *agent
	session *session
	client  server.Session
	prompt  Prompt
	stop    acp.Stop
}

// run takes a blank line for the end of a message, so that what one leaves for later
// does not hold up the next one in the same prompt.
func (t *turn) run(ctx context.Context) error {
	directives, gaps := directive().FindAllStringSubmatch(t.prompt.Text, -1), directive().Split(t.prompt.Text, -1)
	if len(directives) == 0 {
		t.client.Say("ok")
	}
	first := 0
	for next := 1; next <= len(directives); next++ {
		if next < len(directives) && !strings.Contains(gaps[next], "\n\n") {
			continue
		}
		if err := t.perform(ctx, directives[first:next]); err != nil {
			return err
		}
		first = next
	}
	return nil
}

func (t *turn) perform(ctx context.Context, directives [][]string) error {
	for i, d := range directives {
		argument, err := url.PathUnescape(d[2])
		if err != nil {
			argument = d[2]
		}
		if d[1] == "later" {
			go func() { // Nobody is left to hear of an error.
				_ = t.agent.wait(context.Background(), argument)
				_ = t.perform(context.Background(), directives[i+1:])
			}()
			return nil
		}
		if !t.speak(d[1], argument) {
			if err := t.act(ctx, d[1], argument); err != nil {
				return err
			}
		}
	}
	return nil
}

// speak runs a directive if it is one of those that only send updates.
func (t *turn) speak(verb, argument string) bool {
	n, _ := strconv.Atoi(argument)
	switch c := t.client; verb {
	case "say":
		c.Say(argument)
	case "echo":
		c.Say(t.prompt.Text)
	case "chunks":
		for i := range n {
			c.Say(chunk(i))
		}
	case "huge":
		c.Say(strings.Repeat("x", n))
	case "list":
		c.Say(strings.Repeat("- a\n", n))
	case "env":
		c.Say(strings.Join(os.Environ(), "\n"))
	case "image":
		c.Show(acp.Block{Type: "image", Mime: "image/png", Data: []byte(PNG)})
	case "link":
		c.Show(acp.Block{Type: "resource_link", URI: argument, Name: filepath.Base(argument)})
	case "tool":
		id := rand.Text()
		c.Begin(server.Tool{ID: id, Title: argument, Kind: "read"})
		c.Finish(id, true)
	case "usage":
		t.stop.Usage = acp.Tokens{Input: int64(n), Output: int64(2 * n)}
		c.Update(object{"sessionUpdate": acp.UpdateUsage, "used": 3 * n, "size": 10 * n})
	case "update":
		c.Update(json.RawMessage(argument))
	case "stop":
		t.stop.Reason = argument
	case "mode":
		t.agent.mu.Lock()
		t.session.mode = argument
		t.agent.mu.Unlock()
		c.Update(object{"sessionUpdate": acp.UpdateMode, "currentModeId": argument})
	default:
		return false
	}
	return true
}

func (t *turn) act(ctx context.Context, verb, argument string) error {
	switch verb {
	case "ask":
		return t.ask(ctx, server.Tool{Title: "Run a command", Kind: "execute", Input: server.Input{Command: argument}})
	case "call":
		return t.askRaw(ctx, json.RawMessage(argument))
	case "client":
		return t.callClient(ctx, argument)
	case "edit":
		return t.ask(ctx, server.Tool{Title: "Edit a file", Kind: "edit", Locations: []server.Location{{Path: argument}}})
	case "mcp":
		return t.useTool(ctx, argument)
	case "write":
		return t.write(argument)
	case "sh":
		cmd := exec.CommandContext(ctx, "/bin/sh", "-c", argument)
		cmd.Dir = t.prompt.Cwd
		out, _ := cmd.CombinedOutput() // A script says for itself how it went.
		t.client.Say(string(out))
	case "wait":
		return t.agent.wait(ctx, argument)
	case "stuck":
		return t.agent.wait(context.WithoutCancel(ctx), argument)
	case "sleep":
		n, _ := strconv.Atoi(argument)
		return sleep(ctx, time.Duration(n)*time.Millisecond)
	case "crash":
		t.client.Conn.Flush()
		os.Exit(3)
	case "fail":
		return errors.New(argument)
	case "count":
		prompts, err := os.ReadFile(sessionPath(t.agent.dir, t.client.ID))
		t.client.Say(strconv.Itoa(len(prompts)))
		return err
	case "stderr":
		fmt.Fprintln(os.Stderr, argument)
	case "garbage":
		t.client.Conn.Flush()
		fmt.Println(argument)
	case "request":
		if refusal, ok := errors.AsType[*jsonrpc.Error](t.client.Conn.Call(ctx, argument, object{}, nil)); ok {
			t.client.Say(strconv.Itoa(refusal.Code))
		}
	case "child":
		return t.startChild()
	default:
		return fmt.Errorf("there is no directive @@%s", verb)
	}
	return nil
}

// ask behaves like the most awkward real agents together. The request has only the
// call's ID, the first option also switches the mode, and a cancel does not end the wait.
func (t *turn) ask(ctx context.Context, tool server.Tool) error {
	tool.ID = rand.Text()
	t.client.Begin(tool)
	choice, err := t.client.Ask(context.WithoutCancel(ctx), server.Tool{ID: tool.ID},
		acp.Option{ID: "allowed_and_switch_mode", Name: "Allow and switch mode", Kind: acp.AllowOnce},
		acp.Option{ID: "always", Name: "Always allow", Kind: acp.AllowAlways},
		acp.Option{ID: "allowed", Name: "Allow", Kind: acp.AllowOnce},
		acp.Option{ID: "denied", Name: "Deny", Kind: acp.RejectOnce})
	if err != nil {
		return err
	}
	t.client.Finish(tool.ID, choice.Allows())
	if choice.ID == "" {
		t.client.Say("cancelled")
	} else {
		t.client.Say(choice.ID)
	}
	return ctx.Err()
}

// askRaw asks for a call that is given as JSON, and says the chosen option.
func (t *turn) askRaw(ctx context.Context, call json.RawMessage) error {
	var verdict acp.Verdict
	err := t.client.Conn.Call(ctx, acp.MethodPermission, acp.Permission{SessionID: t.client.ID, ToolCall: call, Options: []acp.Option{
		{ID: "always", Kind: acp.AllowAlways}, {ID: "allowed", Kind: acp.AllowOnce}, {ID: "denied", Kind: acp.RejectOnce},
	}}, &verdict)
	t.client.Say(cmp.Or(verdict.Outcome.OptionID, "cancelled"))
	return err
}

func (t *turn) write(argument string) error {
	path, text, _ := strings.Cut(argument, "=")
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.prompt.Cwd, path)
	}
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
}

// startChild leaves behind a process that also holds the agent's output open.
func (t *turn) startChild() error {
	cmd := exec.Command("/bin/sh", "-c", `trap "" TERM; echo $$; exec /bin/sleep 300`)
	cmd.ExtraFiles = []*os.File{os.Stderr}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	pid, err := bufio.NewReader(out).ReadString('\n')
	t.client.Say(strings.TrimSpace(pid))
	return err
}

func (a *agent) wait(ctx context.Context, gate string) error {
	for !exists(gatePath(a.dir, gate)) {
		if err := sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

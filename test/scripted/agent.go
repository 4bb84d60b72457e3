package scripted

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/acp/jsonrpc"
	"github.com/chanfleet/chanfleet/workspace/agent/acp/server"
)

const (
	promptLog     = "prompts.jsonl"
	callLog       = "calls.jsonl"
	loggedOutFile = "logged-out"
	heldSuffix    = ".held"
)

func gatePath(dir, gate string) string  { return filepath.Join(dir, "gate-"+url.PathEscape(gate)) }
func sessionPath(dir, id string) string { return filepath.Join(dir, "session-"+url.PathEscape(id)) }

type object = map[string]any

// Run is the agent on the standard streams, and returns its exit status.
//
//	-dir DIR       the folder for logs, sessions and gates (required)
//	-modes A,B     offer modes; a new or loaded session is in the first
//	-models A,B    the same for models, as a config option
//	-set-model     offer the models through session/set_model instead
//	-resume        offer session/resume
//	-no-load       do not offer session/load
//	-steering      take messages into a running turn: act them out at its end, or say "[took TEXT]"
//	-name NAME     go by that name
//	-no-images     do not take images
//	-audio         take audio
//	-logged-out    refuse to open, load and prompt sessions
//	-load-gate G   answer a load only once that gate is open
func Run(args []string) int {
	a := &agent{sessions: map[string]*session{}}
	flags := flag.NewFlagSet(Arg, flag.ContinueOnError)
	flags.StringVar(&a.dir, "dir", "", "folder for logs, sessions and gates")
	flags.Func("modes", "modes to offer", func(list string) error { a.modes = strings.Split(list, ","); return nil })
	flags.Func("models", "models to offer", func(list string) error { a.models = strings.Split(list, ","); return nil })
	flags.BoolVar(&a.setModel, "set-model", false, "offer models through session/set_model")
	flags.BoolVar(&a.resume, "resume", false, "offer session/resume")
	flags.BoolVar(&a.noLoad, "no-load", false, "do not offer session/load")
	flags.BoolVar(&a.steering, "steering", false, "take messages into a running turn")
	flags.StringVar(&a.name, "name", "scripted", "name to go by")
	flags.BoolVar(&a.noImages, "no-images", false, "do not take images")
	flags.BoolVar(&a.audio, "audio", false, "take audio")
	flags.BoolVar(&a.loggedOut, "logged-out", false, "want a login")
	flags.StringVar(&a.loadGate, "load-gate", "", "gate that holds up loads")
	if flags.Parse(args) != nil || a.dir == "" {
		flags.Usage()
		return 2
	}
	if err := server.Serve(context.Background(), os.Stdin, os.Stdout, a); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

type agent struct {
	steering                                             bool
	name, dir, loadGate                                  string
	modes, models                                        []string
	setModel, resume, noLoad, noImages, audio, loggedOut bool

	mu       sync.Mutex
	sessions map[string]*session
}

type session struct {
	cwd, mode, model string
	servers          []acp.MCPServer
	turns            int      // running
	joined           []string // messages that the running turn has yet to act out
}

func (a *agent) Call(method string, params acp.SessionParams, client server.Session) (any, error) {
	if err := a.log(callLog, Call{PID: os.Getpid(), Method: method, Session: params.SessionID}); err != nil {
		return nil, err
	}
	switch {
	case method == acp.MethodInitialize:
		return a.greeting(), nil
	case method == acp.MethodNew:
		id := rand.Text()
		return a.enter(id, params, func() error { return os.WriteFile(sessionPath(a.dir, id), nil, 0o600) })
	case method == acp.MethodLoad && !a.noLoad, method == acp.MethodResume && a.resume:
		return a.enter(client.ID, params, func() error { return a.load(client, method == acp.MethodLoad) })
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.sessions[client.ID]
	switch {
	case s == nil:
		return nil, unknownSession()
	case method == acp.MethodSteer && s.turns == 0:
		return acp.Steering{Outcome: "promptRequired"}, nil
	case method == acp.MethodSteer:
		if text := gjson.GetBytes(params.Prompt, "0.text").Str; directive().MatchString(text) {
			s.joined = append(s.joined, text)
		} else {
			client.Say("[took " + text + "]")
		}
		return acp.Steering{Outcome: acp.Injected}, nil
	case method == acp.MethodClose:
		delete(a.sessions, client.ID)
	case method == acp.MethodSetMode && slices.Contains(a.modes, params.ModeID):
		s.mode = params.ModeID
	case method == acp.MethodSetModel && a.setModel && slices.Contains(a.models, params.ModelID):
		s.model = params.ModelID
	case method == acp.MethodSetOption && !a.setModel && params.ConfigID == "model" && slices.Contains(a.models, params.Value):
		s.model = params.Value
	default:
		return nil, jsonrpc.ErrUnknownMethod
	}
	return nil, nil
}

func (a *agent) greeting() acp.Greeting {
	g := acp.Greeting{Version: acp.Version, Info: acp.Implementation{Name: a.name, Version: "1"}}
	g.Meta.Steering.Supported = a.steering
	g.Capabilities.Load, g.Capabilities.Prompt.Image = !a.noLoad, !a.noImages
	g.Capabilities.MCP.HTTP, g.Capabilities.Prompt.Audio = true, a.audio
	g.Capabilities.Session.Close = &struct{}{}
	if a.resume {
		g.Capabilities.Session.Resume = &struct{}{}
	}
	return g
}

func (a *agent) load(client server.Session, replay bool) error {
	if !exists(sessionPath(a.dir, client.ID)) {
		return unknownSession()
	}
	if exists(sessionPath(a.dir, client.ID) + heldSuffix) {
		return errors.New("the session is in use")
	}
	if a.loadGate != "" {
		_ = a.wait(context.Background(), a.loadGate) // That context never ends.
	}
	if replay {
		client.Say(History)
	}
	return nil
}

// enter makes a session live, once prepare has made or found it.
func (a *agent) enter(id string, params acp.SessionParams, prepare func() error) (any, error) {
	if err := a.checkLogin(); err != nil {
		return nil, err
	}
	if err := prepare(); err != nil {
		return nil, err
	}
	s, answer := &session{cwd: params.Cwd, servers: params.MCPServers}, object{"sessionId": id}
	if len(a.modes) > 0 {
		s.mode = a.modes[0]
		answer["modes"] = object{"currentModeId": s.mode, "availableModes": menu("id", a.modes)}
	}
	if len(a.models) > 0 {
		s.model = a.models[0]
		if a.setModel {
			answer["models"] = object{"currentModelId": s.model, "availableModels": menu("modelId", a.models)}
		} else {
			answer["configOptions"] = []object{{
				"id": "model", "name": "Model", "category": "model", "type": "select",
				"currentValue": s.model, "options": menu("value", a.models),
			}}
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.sessions[id] = s
	return answer, nil
}

func menu(key string, ids []string) []object {
	var items []object
	for _, id := range ids {
		items = append(items, object{key: id, "name": id})
	}
	return items
}

func (a *agent) checkLogin() error {
	if a.loggedOut || exists(filepath.Join(a.dir, loggedOutFile)) {
		return &jsonrpc.Error{Code: acp.CodeAuthRequired, Message: "Credentials needed"}
	}
	return nil
}

func unknownSession() error {
	return &jsonrpc.Error{Code: acp.CodeNotFound, Message: "Resource not found"}
}

func (a *agent) Prompt(ctx context.Context, client server.Session, blocks []acp.Block) (acp.Stop, error) {
	if err := a.checkLogin(); err != nil {
		return acp.Stop{}, err
	}
	a.mu.Lock()
	s := a.sessions[client.ID]
	if s == nil {
		a.mu.Unlock()
		return acp.Stop{}, unknownSession()
	}
	prompt := Prompt{PID: os.Getpid(), Session: client.ID, Cwd: s.cwd, Mode: s.mode, Model: s.model, Servers: s.servers, Overlap: s.turns > 0}
	s.turns++
	a.mu.Unlock()

	var texts []string
	for _, block := range blocks {
		switch block.Type {
		case "text":
			texts = append(texts, block.Text)
		case "image", "audio":
			prompt.Images = append(prompt.Images, Image{Mime: block.Mime, Data: block.Data})
		default:
			prompt.Links = append(prompt.Links, block.URI)
		}
	}
	prompt.Text = strings.Join(texts, "\n")
	// The session's file has a byte for each prompt.
	err := appendTo(sessionPath(a.dir, client.ID), []byte{'.'})
	t := &turn{agent: a, session: s, client: client, prompt: prompt, stop: acp.Stop{Reason: acp.StopEndTurn}}
	for more := true; more; more = t.next(err != nil) {
		if err = cmp.Or(err, a.log(promptLog, t.prompt)); err == nil {
			err = t.run(ctx)
		}
	}
	return t.stop, err
}

// next goes on to a message that has joined the turn, or else ends the turn.
func (t *turn) next(failed bool) bool {
	t.agent.mu.Lock()
	defer t.agent.mu.Unlock()
	s := t.session
	if failed || len(s.joined) == 0 {
		s.turns, s.joined = s.turns-1, nil
		return false
	}
	t.prompt.Text, t.prompt.Joined, s.joined = s.joined[0], true, s.joined[1:]
	return true
}

func (a *agent) log(name string, entry any) error {
	line, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	return appendTo(filepath.Join(a.dir, name), append(line, '\n'))
}

func appendTo(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

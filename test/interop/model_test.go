//go:build interop && linux

package interop

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
)

// model stands in for an OpenAI chat completions API. It obeys the newest
// directive in the conversation, since agents wrap prompts and merge turns:
//
//	@@say(TEXT)     stream the text word by word
//	@@shell(CMD)    call the agent's shell tool, and then quote its result
//	@@hang()        say a word, and wait for the agent to hang up
//	@@history()     list the arguments of all directives so far
type model struct {
	url       string
	directive *regexp.Regexp
	// hanging counts the open requests for @@hang.
	hanging atomic.Int32
}

func startModel(t *testing.T) *model {
	m := &model{directive: regexp.MustCompile(`@@(say|shell|hang|history)\(([^)]*)\)`)}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", m.complete)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	m.url = server.URL + "/v1"
	return m
}

// plan is the answer to one request.
type plan struct {
	text, command string
	hang          bool
}

func (m *model) plan(request gjson.Result) plan {
	var verb, argument, toolSaid string
	var history []string
	for _, message := range request.Get("messages").Array() {
		switch message.Get("role").Str {
		case "tool":
			toolSaid = "The tool said: " + textOf(message)
		case "user":
			for _, match := range m.directive.FindAllStringSubmatch(textOf(message), -1) {
				verb, argument, toolSaid = match[1], match[2], ""
				history = append(history, argument)
			}
		}
	}
	switch {
	case verb == "" || request.Get("tools.#").Int() == 0: // Titles and summaries offer no tools.
		return plan{text: "No directive."}
	case toolSaid != "":
		return plan{text: toolSaid}
	case verb == "shell":
		return plan{command: argument}
	case verb == "hang":
		return plan{text: "Thinking", hang: true}
	case verb == "history":
		return plan{text: "History: " + strings.Join(history, ", ")}
	}
	return plan{text: argument}
}

// textOf reads a message's content, which is a string or a list of parts.
func textOf(message gjson.Result) string {
	parts := []string{message.Get("content").Str}
	for _, part := range message.Get("content.#.text").Array() {
		parts = append(parts, part.Str)
	}
	return strings.Join(parts, "\n")
}

type object = map[string]any

func (m *model) complete(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	request := gjson.ParseBytes(body)
	p, id := m.plan(request), rand.Text()
	completion := func(key string, message object, finish any) string {
		message["role"] = "assistant"
		return encode(object{"id": id, "model": "mock", "choices": []object{{"index": 0, key: message, "finish_reason": finish}}})
	}
	if !request.Get("stream").Bool() {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, completion("message", object{"content": p.text}, "stop"))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(data string) {
		fmt.Fprintf(w, "data: %s\n\n", data)
		_ = http.NewResponseController(w).Flush() // The agent may have hung up.
	}
	for word := range strings.SplitAfterSeq(p.text, " ") {
		send(completion("delta", object{"content": word}, nil))
	}
	finish := "stop"
	switch {
	case p.hang:
		m.hanging.Add(1)
		defer m.hanging.Add(-1)
		<-r.Context().Done()
		return
	case p.command != "":
		function := object{"name": "run_shell_command", "arguments": encode(object{"command": p.command})}
		send(completion("delta", object{"tool_calls": []object{{"index": 0, "id": id, "type": "function", "function": function}}}, nil))
		finish = "tool_calls"
	}
	send(completion("delta", object{}, finish))
	send("[DONE]")
}

func encode(value object) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

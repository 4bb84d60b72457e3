package hook

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/routes/internal/body"
)

const (
	// maxEventBytes is above the plain limit, because the sender cannot trim it.
	maxEventBytes = 5 << 20

	maxItems = 20
	maxText  = 1000
)

// event is a forge's payload. There are hundreds of kinds, and one key has
// different types among them, so it stays a tree.
type event map[string]any

func parseEvent(data []byte) (event, error) {
	var parsed event
	format := body.Format{}
	if err := format.Decode(data, &parsed); err != nil {
		return nil, err
	}
	if parsed == nil {
		return nil, format.Refuse("the delivery has no payload; send the event as a JSON object")
	}
	return parsed, nil
}

// text returns the first string or number found at one of the dotted paths.
func (e event) text(paths ...string) string {
	for _, path := range paths {
		var node any = map[string]any(e)
		for key := range strings.SplitSeq(path, ".") {
			object, _ := node.(map[string]any)
			node = object[key]
		}
		switch value := node.(type) {
		case json.Number:
			return value.String()
		case string:
			if value != "" {
				return value
			}
		}
	}
	return ""
}

// commits lists the subject of each commit of a push.
func (e event) commits() string {
	list, _ := e["commits"].([]any)
	var lines []string
	for _, item := range list[:min(len(list), maxItems)] {
		commit, _ := item.(map[string]any)
		subject, _, _ := strings.Cut(event(commit).text("message"), "\n")
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%.7s %.200s", event(commit).text("id"), subject)))
	}
	return join("\n", lines...)
}

// digest is the event without its API links and profiles, which would fill the
// part of the payload that the agent sees.
func (e event) digest() (json.RawMessage, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(prune(map[string]any(e))); err != nil {
		return nil, fmt.Errorf("encode the payload: %w", err)
	}
	return bytes.TrimSpace(out.Bytes()), nil
}

func prune(node any) any {
	switch value := node.(type) {
	case string:
		return fmt.Sprintf("%.*s", maxText, value)
	case []any:
		kept := make([]any, min(len(value), maxItems))
		for i := range kept {
			kept[i] = prune(value[i])
		}
		return kept
	case map[string]any:
		if name := event(value).text("full_name", "path_with_namespace", "login", "username"); name != "" {
			return name // A repository or an account.
		}
		kept := make(map[string]any, len(value))
		for key, child := range value {
			if child != nil && !noise(key) {
				kept[key] = prune(child)
			}
		}
		return kept
	default:
		return value
	}
}

func noise(key string) bool {
	link := strings.HasSuffix(key, "_url") && !slices.Contains([]string{"html_url", "web_url", "target_url", "details_url"}, key)
	return link || key == "_links" || key == "node_id" || key == "reactions"
}

// join leaves out the empty parts.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// labelled is label and value, or nothing without a value.
func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + value
}

// account is what a title and a summary are made of, in any forge.
type account struct {
	repository, kind, action  string
	subject, outcome, verdict string
	actor, link, text         string
}

func (e event) task(a account, deliveryID string) (Task, error) {
	payload, err := e.digest()
	task := Task{Key: deliveryID, outcome: a.outcome}
	task.EventType = fmt.Sprintf("%.100s", strings.ToValidUTF8(join(".", a.kind, a.action), ""))
	task.Title = fmt.Sprintf("%.*s", maxText, join(": ", a.repository, join(" ", task.EventType, labelled("with ", a.outcome)), a.subject))
	task.Summary = fmt.Sprintf("%.*s", 2*maxText, join("\n", labelled("By ", a.actor), labelled("Verdict: ", a.verdict), a.link, a.text, e.commits()))
	task.Payload = payload
	return task, err
}

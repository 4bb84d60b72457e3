// Package hook verifies a webhook delivery, in the plain format or in GitHub's or
// GitLab's own, and says what task it asks for.
package hook

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/internal/auth"
	"github.com/chanfleet/chanfleet/routes/internal/body"
)

const maxDeliveryID = 255

// Task is a verified delivery.
type Task struct {
	api.Webhook
	Target config.WebhookTarget
	// Key is the same for each repeat of a delivery, or empty if nothing tells.
	Key string
	// Ignored is true of a test of the address, of the echo of a bot's own answer, and of
	// what the source's filters leave out.
	Ignored bool

	// outcome is how a run ended, or its state until then. Other events have none.
	outcome string
}

// Read verifies a request against its source. The zero source, which stands for
// an unknown one, refuses everything in the same words as a wrong secret.
func Read(w http.ResponseWriter, r *http.Request, source config.WebhookSource) (Task, error) {
	read := readPlain
	switch {
	case r.Header.Get(api.HeaderWebhookSecret) != "":
	case r.Header.Get(gitHubEvent) != "":
		read = readGitHub
	case r.Header.Get(gitLabEvent) != "":
		read = readGitLab
	}
	task, err := read(w, r, source.Secret)
	if err != nil {
		return Task{}, err
	}
	if len(task.Key) > maxDeliveryID {
		return Task{}, refuse(http.StatusBadRequest, "the delivery's ID is longer than %d bytes; send a shorter one, such as a UUID", maxDeliveryID)
	}
	if err := task.aim(source.Targets, r.URL.Query().Get("target")); err != nil {
		return Task{}, err
	}
	task.Ignored = task.Ignored || !task.wantedBy(source)
	if task.Key != "" {
		// One event that is sent to two targets has one ID, and is two tasks.
		task.Key = fmt.Sprintf("%q %q", task.TargetRef, task.Key)
	}
	return task, nil
}

// aim picks the target that the body names, else the query's, else the only one.
func (t *Task) aim(targets map[string]config.WebhookTarget, inQuery string) error {
	refs := slices.Sorted(maps.Keys(targets))
	switch {
	case t.TargetRef != "":
	case inQuery != "":
		t.TargetRef = inQuery
	case len(refs) == 1:
		t.TargetRef = refs[0]
	default:
		return refuse(http.StatusBadRequest, "the delivery names no target; add ?target=NAME to the address, with one of %q", refs)
	}
	var known bool
	if t.Target, known = targets[t.TargetRef]; !known {
		return refuse(http.StatusNotFound, "this source has no target %.100q; use one of %q", t.TargetRef, refs)
	}
	return nil
}

func readPlain(w http.ResponseWriter, r *http.Request, secret string) (Task, error) {
	if !auth.Equal(r.Header.Get(api.HeaderWebhookSecret), secret) {
		return Task{}, unverified("the x-qwen-webhook-secret header")
	}
	format := body.Format{Example: `{"eventType":"ci_failed","targetRef":"ops","title":"CI failed on main"}`}
	task := Task{Key: r.Header.Get(api.HeaderIdempotencyKey)}
	if err := format.Read(w, r, &task.Webhook); err != nil {
		return Task{}, err
	}
	for _, field := range [][2]string{{"eventType", task.EventType}, {"targetRef", task.TargetRef}, {"title", task.Title}} {
		if strings.TrimSpace(field[1]) == "" {
			return Task{}, format.Refuse("%q is missing", field[0])
		}
	}
	switch {
	case len(task.Payload) == 0 || string(task.Payload) == "null":
		task.Payload = json.RawMessage("{}")
	case task.Payload[0] != '{':
		return Task{}, format.Refuse(`"payload" must be an object`)
	}
	// Indentation would use up the part of the payload that the agent sees.
	var compact bytes.Buffer
	if err := json.Compact(&compact, task.Payload); err != nil {
		return Task{}, fmt.Errorf("compact the payload: %w", err)
	}
	task.Payload = bytes.ToValidUTF8(compact.Bytes(), []byte("\uFFFD"))
	task.outcome = gjson.GetBytes(task.Payload, "outcome").Str
	return task, nil
}

func unverified(proof string) error {
	return refuse(http.StatusUnauthorized,
		"invalid webhook secret; check %s against the source's secret, the names in the address, and that the channel is running", proof)
}

func refuse(status int, format string, args ...any) error {
	return &api.Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

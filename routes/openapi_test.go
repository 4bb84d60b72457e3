package routes

import (
	"maps"
	"net/http"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/goccy/go-yaml"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const specFile = "../docs/openapi.yaml"

type spec struct {
	Paths      map[string]map[string]any
	Components struct {
		Schemas map[string]struct {
			Required   []string
			Properties map[string]any
		}
		Parameters, Responses map[string]any
	}
}

func readSpec(t *testing.T) (s spec) {
	if err := yaml.Unmarshal(must(os.ReadFile(specFile)), &s); err != nil {
		t.Fatal(err)
	}
	return s
}

// routes lists all that the router serves, such as "GET /session/{session}/events".
func (r *rig) routes() (all []string) {
	r.ok(chi.Walk(r.handler.router.mux, func(method, pattern string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		all = append(all, method+" "+strings.Replace(pattern, "*", "{path}", 1))
		return nil
	}))
	return all
}

func TestOpenAPIHasExactlyTheRoutes(t *testing.T) {
	served := newRig(t).routes()
	var documented []string
	for path, item := range readSpec(t).Paths {
		for method := range item {
			if method != "parameters" {
				documented = append(documented, strings.ToUpper(method)+" "+path)
			}
		}
	}
	for _, route := range served {
		if !slices.Contains(documented, route) {
			t.Errorf("%s is served, but not documented", route)
		}
	}
	for _, route := range documented {
		if !slices.Contains(served, route) {
			t.Errorf("%s is documented, but not served", route)
		}
	}
}

func TestOpenAPIHasExactlyTheWireTypes(t *testing.T) {
	types := map[string]reflect.Type{}
	for _, root := range []any{
		api.Error{}, api.Health{}, api.Capabilities{}, api.Status{}, api.SetRequest{}, api.SetResult{}, api.StopResult{},
		api.ReloadResult{}, api.Turns{}, api.Webhook{}, api.WebhookResult{}, api.Notification{}, api.Notified{}, api.Contacts{},
		api.Outbox{}, api.ChannelType{}, api.Mutation{}, api.Upsert{}, api.Removal{}, api.Startup{}, api.PairingRequests{},
		api.Audit{}, api.Usage{}, api.PairingDenied{},
		api.PairingCode{}, api.PairingApproved{}, api.PairingApprovals{}, api.PairingRevocation{}, api.PairingRevoked{},
		api.SessionRequest{}, api.Session{}, api.LoadedSession{}, api.Prompt{}, api.PromptAccepted{}, api.Vote{},
		api.Restart{}, api.RestartRequest{}, api.AgentCheck{}, api.AgentCheckRequest{},
		api.LoginCode{}, api.Login{}, api.LoginSession{}, api.ConfiguredChannels{}, chat.Event{},
	} {
		collect(reflect.TypeOf(root), types)
	}
	schemas := readSpec(t).Components.Schemas
	if got, want := slices.Sorted(maps.Keys(schemas)), slices.Sorted(maps.Keys(types)); !slices.Equal(got, want) {
		t.Fatalf("schemas: %v\ntypes:   %v", got, want)
	}
	for name, schema := range schemas {
		var keys, required []string
		for _, field := range reflect.VisibleFields(types[name]) {
			if key, options, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
				if keys = append(keys, key); options == "" {
					required = append(required, key)
				}
			}
		}
		slices.Sort(keys)
		if got := slices.Sorted(maps.Keys(schema.Properties)); !slices.Equal(got, keys) || !slices.Equal(schema.Required, required) {
			t.Errorf("%s has %v and requires %v; want %v and %v", name, got, schema.Required, keys, required)
		}
	}
}

// collect notes the project's named structs that a type is made of.
func collect(t reflect.Type, types map[string]reflect.Type) {
	name := t.Name()
	if t == reflect.TypeFor[chat.Event]() {
		name = "LifecycleEvent"
	}
	switch kind := t.Kind(); {
	case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map:
		collect(t.Elem(), types)
	case kind == reflect.Struct && strings.Contains(t.PkgPath(), "chanfleet") && types[name] == nil:
		types[name] = t
		for _, field := range reflect.VisibleFields(t) {
			if !field.Anonymous {
				collect(field.Type, types)
			}
		}
	}
}

func TestOpenAPIResolvesAndNamesEveryCode(t *testing.T) {
	text, parts := string(must(os.ReadFile(specFile))), readSpec(t).Components
	for _, ref := range regexp.MustCompile(`#/components/(\w+)/(\w+)`).FindAllStringSubmatch(text, -1) {
		_, isSchema := parts.Schemas[ref[2]]
		if !map[string]bool{"schemas": isSchema, "parameters": parts.Parameters[ref[2]] != nil, "responses": parts.Responses[ref[2]] != nil}[ref[1]] {
			t.Errorf("%s leads nowhere", ref[0])
		}
	}
	codes := regexp.MustCompile(`Code = "(\w+)"`).FindAllStringSubmatch(string(must(os.ReadFile("api/error.go"))), -1)
	if len(codes) == 0 {
		t.Fatal("found no codes")
	}
	for _, code := range codes {
		if !strings.Contains(text, "`"+code[1]+"`") {
			t.Errorf("the code %s is not documented", code[1])
		}
	}
}

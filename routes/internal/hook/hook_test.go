package hook

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/routes/api"
)

// secret is that of the example in GitHub's "Validating webhook deliveries".
const secret = "It's a Secret to Everybody"

func source(targets ...string) config.WebhookSource {
	s := config.WebhookSource{Secret: secret, Targets: map[string]config.WebhookTarget{}}
	for _, name := range targets {
		s.Targets[name] = config.WebhookTarget{ChatID: "chat-" + name}
	}
	return s
}

type delivery struct {
	query, body string
	headers     map[string]string
}

func (d delivery) to(source config.WebhookSource) (Task, error) {
	r := httptest.NewRequest(http.MethodPost, "/"+d.query, strings.NewReader(d.body))
	for name, value := range d.headers {
		r.Header.Set(name, value)
	}
	return Read(httptest.NewRecorder(), r, source)
}

func (d delivery) with(name, value string) delivery {
	d.headers[name] = value
	return d
}

func (d delivery) at(target string) delivery {
	d.query = "?target=" + target
	return d
}

func plain(body string) delivery {
	return delivery{body: body, headers: map[string]string{api.HeaderWebhookSecret: secret}}
}

func sign(key, body string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(body))
	return fmt.Sprintf("sha256=%x", mac.Sum(nil))
}

func gitHub(kind, body string) delivery {
	return delivery{body: body, headers: map[string]string{gitHubEvent: kind, gitHubDelivery: "d1", gitHubSignature: sign(secret, body)}}
}

func gitLab(body string) delivery {
	return delivery{body: body, headers: map[string]string{gitLabEvent: "Some Hook", gitLabToken: secret, gitLabEventUUID: "u1"}}
}

const (
	task  = `{"eventType":"ci","targetRef":"a","title":"Failed"}`
	about = `"repository":{"full_name":"acme/shop","forks_url":"https://api.test"},"sender":{"login":"dev"}`
	issue = `{"action":"opened","issue":{"number":7,"title":"Checkout is slow","body":"<b>9 s</b>","html_url":"https://forge.test/7",` +
		`"events_url":"https://api.test","id":9007199254740993},` + about + `}`
)

func TestRefusals(t *testing.T) {
	one, unknown := source("a"), config.WebhookSource{}
	for name, c := range map[string]struct {
		delivery
		source config.WebhookSource
		status int
	}{
		"no secret":                {delivery{body: task}, one, 401},
		"no secret, no source":     {delivery{body: task}, unknown, 401},
		"wrong secret, bad body":   {plain("{").with(api.HeaderWebhookSecret, "wrong"), one, 401},
		"unsigned":                 {gitHub("issues", issue).with(gitHubSignature, ""), one, 401},
		"signed for another body":  {gitHub("issues", issue).with(gitHubSignature, sign(secret, "{}")), one, 401},
		"empty key, no source":     {gitHub("issues", issue).with(gitHubSignature, sign("", issue)), unknown, 401},
		"wrong token":              {gitLab("{}").with(gitLabToken, "wrong"), one, 401},
		"no token, no source":      {gitLab("{}").with(gitLabToken, ""), unknown, 401},
		"no title":                 {plain(`{"eventType":"ci","targetRef":"a"}`), one, 400},
		"payload is a list":        {plain(`{"eventType":"ci","targetRef":"a","title":"t","payload":[]}`), one, 400},
		"long key":                 {plain(task).with(api.HeaderIdempotencyKey, strings.Repeat("k", 256)), one, 400},
		"unknown target":           {plain(task), source("b"), 404},
		"several targets":          {gitHub("issues", issue), source("a", "b"), 400},
		"ping to an unknown one":   {gitHub("ping", "{}").at("c"), one, 404},
		"no event":                 {gitLab("null"), one, 400},
		"well signed, but no JSON": {gitHub("issues", "Hello, World!").with(gitHubSignature, "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"), one, 400},
	} {
		_, err := c.to(c.source)
		if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Status != c.status {
			t.Errorf("%s: got %v, want status %d", name, err, c.status)
		}
	}
	if _, err := gitLab(strings.Repeat(" ", maxEventBytes+1)).to(one); api.CodeOf(err) != api.CodeBodyTooLarge {
		t.Errorf("an oversized event: %v", err)
	}
}

func TestTitleAndSummary(t *testing.T) {
	const project = `"project":{"path_with_namespace":"acme/shop","web_url":"https://forge.test"},"user":{"username":"dev"}`
	for _, c := range []struct {
		delivery
		title, summary string
	}{
		{gitHub("issues", issue), "acme/shop: issues.opened: #7 Checkout is slow", "By dev\nhttps://forge.test/7\n<b>9 s</b>"},
		{gitHub("issues", "payload="+url.QueryEscape(issue)), "acme/shop: issues.opened: #7 Checkout is slow", "By dev\nhttps://forge.test/7\n<b>9 s</b>"},
		{
			gitHub("issue_comment", `{"action":"created","issue":{"number":7,"title":"Slow","body":"Old"},"comment":{"body":"New"},`+about+`}`),
			"acme/shop: issue_comment.created: #7 Slow", "By dev\nNew",
		},
		{
			gitHub("workflow_run", `{"action":"completed","workflow_run":{"name":"CI","conclusion":"failure","head_branch":"main"},`+about+`}`),
			"acme/shop: workflow_run.completed with failure: CI on main", "By dev",
		},
		{
			gitHub("push", `{"ref":"refs/heads/main","commits":[{"id":"0123456789","message":"Fix it\n\nBecause."},null],`+about+`}`),
			"acme/shop: push: refs/heads/main", "By dev\n0123456 Fix it",
		},
		{
			gitHub("pull_request_review", `{"action":"submitted","review":{"state":"approved","body":null},"pull_request":{"number":4,"body":"Mine"},`+about+`}`),
			"acme/shop: pull_request_review.submitted: #4", "By dev\nVerdict: approved",
		},
		{gitHub("not_yet_invented", `{"issue":7,"commits":3,"sender":[]}`), "not_yet_invented", ""},
		{
			gitLab(`{"object_kind":"pipeline","object_attributes":{"iid":3,"status":"failed","ref":"main"},` + project + `}`),
			"acme/shop: pipeline with failed: #3 main", "By dev\nhttps://forge.test",
		},
		{
			gitLab(`{"object_kind":"note","object_attributes":{"note":"Why?","url":"https://forge.test/n"},"merge_request":{"iid":4,"title":"Cache"},` + project + `}`),
			"acme/shop: note: #4 Cache", "By dev\nhttps://forge.test/n\nWhy?",
		},
	} {
		got, err := c.to(source("a"))
		if err != nil || got.Title != c.title || got.Summary != c.summary || got.Target.ChatID != "chat-a" || got.Ignored {
			t.Errorf("got %q, %q, %v; want %q, %q", got.Title, got.Summary, err, c.title, c.summary)
		}
	}
}

func TestPayloads(t *testing.T) {
	for want, d := range map[string]delivery{
		`{"action":"opened","issue":{"body":"<b>9 s</b>","html_url":"https://forge.test/7","id":9007199254740993,"number":7,` +
			`"title":"Checkout is slow"},"repository":"acme/shop","sender":"dev"}`: gitHub("issues", issue),
		`{}`:                    plain(task),
		"{\"log\":\"\uFFFD[\"}": plain("{\"eventType\":\"ci\",\"targetRef\":\"a\",\"title\":\"t\",\"payload\":{ \"log\": \"\xff[\" }}"),
	} {
		if got, err := d.to(source("a")); err != nil || string(got.Payload) != want {
			t.Errorf("got %s, %v; want %s", got.Payload, err, want)
		}
	}
}

func TestOnlyARepeatSharesItsKey(t *testing.T) {
	key := func(d delivery) string {
		got, err := d.to(source("a", "b"))
		if err != nil {
			t.Fatal(err)
		}
		return got.Key
	}
	seen := map[string]bool{key(plain(task)): true}
	if !seen[""] {
		t.Error("a plain delivery has a key of its own accord")
	}
	for _, d := range []delivery{
		plain(task).with(api.HeaderIdempotencyKey, "1"),
		gitHub("issues", issue).at("a"),
		gitHub("issues", issue).at("b"),
		gitHub("issues", issue).at("a").with(gitHubDelivery, "d2"),
		gitLab(`{"n":1}`).at("a"),
		gitLab(`{"n":2}`).at("a"),
		gitLab(`{"n":2}`).at("a").with(api.HeaderIdempotencyKey, "2"),
	} {
		first := key(d)
		if seen[first] || key(d) != first {
			t.Errorf("%+v has the key %s", d, first)
		}
		seen[first] = true
	}
}

func TestAPingIsNoTask(t *testing.T) {
	if got, err := gitHub("ping", `{"hook_id":1}`).to(source("a")); err != nil || !got.Ignored {
		t.Errorf("got %+v, %v", got, err)
	}
}

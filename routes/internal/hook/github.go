package hook

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"

	"github.com/chanfleet/chanfleet/internal/marker"
	"github.com/chanfleet/chanfleet/routes/internal/auth"
	"github.com/chanfleet/chanfleet/routes/internal/body"
)

const (
	gitHubEvent     = "X-GitHub-Event"
	gitHubDelivery  = "X-GitHub-Delivery"
	gitHubSignature = "X-Hub-Signature-256"
)

func readGitHub(w http.ResponseWriter, r *http.Request, secret string) (Task, error) {
	data, err := body.Read(w, r, maxEventBytes)
	if err != nil {
		return Task{}, err
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(data)
	// Anyone can sign with the empty secret of an unknown source.
	if !auth.Equal(r.Header.Get(gitHubSignature), "sha256="+hex.EncodeToString(mac.Sum(nil))) || secret == "" {
		return Task{}, unverified("the webhook's Secret in GitHub")
	}
	// A new webhook sends a form, unless its content type was changed.
	if bytes.HasPrefix(data, []byte("payload=")) {
		form, err := url.ParseQuery(string(data))
		if err != nil {
			return Task{}, refuse(http.StatusBadRequest, "the form is malformed; set the webhook's content type to application/json")
		}
		data = []byte(form.Get("payload"))
	}
	e, err := parseEvent(data)
	if err != nil {
		return Task{}, err
	}
	kind := r.Header.Get(gitHubEvent)
	task, err := e.task(gitHubAccount(kind, e), r.Header.Get(gitHubDelivery))
	// A reply to a review comment also makes an empty review, which says nothing of its own.
	emptyReview := kind == "pull_request_review" && e.text("review.state") == "commented" && e.text("review.body") == ""
	task.Ignored = kind == "ping" || emptyReview || marker.Ends(e.text("comment.body", "review.body", "review.content"))
	return task, err
}

// runStates are where a run that has no conclusion yet says how far it is.
var runStates = []string{"workflow_job.status", "workflow_run.status", "check_run.status", "check_suite.status"}

func gitHubAccount(kind string, e event) account {
	// field reads a key of whichever object the event is about, the most specific first.
	field := func(key string) string {
		if key == "body" && e["review"] != nil {
			return e.text("review.body", "review.content") // Without one, the description is not the reviewer's.
		}
		for _, object := range []string{
			"comment", "review", "pull_request", "issue", "discussion", "release", "alert",
			"workflow_job", "workflow_run", "check_run", "check_suite", "deployment_status",
		} {
			if value := e.text(object + "." + key); value != "" {
				return value
			}
		}
		return ""
	}
	return account{
		repository: e.text("repository.full_name", "organization.login"),
		kind:       kind,
		action:     e.text("action"),
		outcome:    cmp.Or(field("conclusion"), e.text("state", "deployment_status.state"), e.text(runStates...)),
		subject: join(" ", labelled("#", field("number")), field("title"), field("name"),
			labelled("on ", field("head_branch")), e.text("release.tag_name", "context", "ref")),
		verdict: e.text("review.state"),
		actor:   e.text("sender.login"),
		link:    join("", field("html_url"), e.text("compare", "target_url")),
		text:    field("body"),
	}
}

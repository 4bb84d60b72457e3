package hook

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"

	"github.com/chanfleet/chanfleet/internal/marker"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/internal/auth"
	"github.com/chanfleet/chanfleet/routes/internal/body"
)

const (
	gitLabEvent     = "X-Gitlab-Event"
	gitLabEventUUID = "X-Gitlab-Event-UUID"
	gitLabToken     = "X-Gitlab-Token"
)

func readGitLab(w http.ResponseWriter, r *http.Request, secret string) (Task, error) {
	hasToken := auth.Equal(r.Header.Get(gitLabToken), secret)
	if !hasToken && r.Header.Get(signatureHeader) == "" {
		return Task{}, unverified("the webhook's Secret token in GitLab")
	}
	data, err := body.Read(w, r, maxEventBytes)
	if err != nil {
		return Task{}, err
	}
	if !hasToken && !isSigned(r.Header, data, secret, time.Now()) {
		return Task{}, unverified("this machine's clock, the webhook's Signing token in GitLab")
	}
	e, err := parseEvent(data)
	if err != nil {
		return Task{}, err
	}
	id := cmp.Or(r.Header.Get(signedID), r.Header.Get(api.HeaderIdempotencyKey))
	if uuid := r.Header.Get(gitLabEventUUID); id == "" && uuid != "" {
		// GitLab before 17.4 has only this ID, which an event shares with those it caused.
		id = fmt.Sprintf("%s %x", uuid, sha256.Sum256(data))
	}
	task, err := e.task(account{
		repository: e.text("project.path_with_namespace", "project_name"),
		kind:       cmp.Or(e.text("object_kind", "event_name"), r.Header.Get(gitLabEvent)),
		action:     e.text("object_attributes.action", "action"),
		outcome:    e.text("object_attributes.status", "build_status", "status"),
		subject: join(" ", labelled("#", e.text("object_attributes.iid", "merge_request.iid", "issue.iid")),
			e.text("object_attributes.title", "merge_request.title", "issue.title", "build_name", "name"),
			e.text("object_attributes.ref", "ref")),
		actor: e.text("user.username", "user_username"),
		link:  e.text("object_attributes.url", "url", "project.web_url"),
		text:  e.text("object_attributes.note", "object_attributes.description", "description"),
	}, id)
	task.Ignored = marker.Ends(e.text("object_attributes.note"))
	return task, err
}

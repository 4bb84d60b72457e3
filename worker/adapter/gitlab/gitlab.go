// Package gitlab is the adapter for GitLab. It polls an account's to-do list.
package gitlab

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/chanfleet/chanfleet/worker/adapter/forge"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	apiRoot   = "/api/v4"
	maxNote   = 1_000_000
	makeToken = "generate a token with the api scope, under Edit profile > Access > Personal access tokens"
)

// site is a forge.Site.
type site struct {
	api *forge.API
	// web is the address of the site's pages.
	web       string
	templates templates
}

// New is the chat.Factory of the "gitlab" type.
func New(config chat.Config) (chat.Adapter, error) { return NewTimed(config, wire.Timing{}) }

// NewTimed is New with other waits.
func NewTimed(config chat.Config, timing wire.Timing) (chat.Adapter, error) {
	var o struct {
		forge.Options
		Templates templates `json:"action_prompt_template"`
	}
	if err := wire.DecodeOptions(config, &o); err != nil {
		return nil, err
	}
	token := o.Token
	if token == "" {
		return nil, errors.New(`"token" is empty: ` + makeToken)
	}
	web := strings.TrimSuffix(strings.TrimRight(cmp.Or(o.BaseURL, "https://gitlab.com"), "/"), apiRoot)
	api := &forge.API{
		HTTP: config.HTTP, Log: config.Log, Base: web + apiRoot, Silence: timing.Silence, Explain: explain,
		Token: func(context.Context) (string, error) { return token, nil },
	}
	// GitLab counts characters, but also refuses a note of more than 1 MiB.
	format := chat.Format{Markup: chat.GitLabMarkdown, Limit: maxNote, Unit: chat.Bytes}
	return forge.New(config, o.Options, timing, api, &site{api, web, o.Templates}, format), nil
}

func explain(answer *wire.Response, failure *chat.Error) {
	var oauth struct{ Error string }
	_ = json.Unmarshal(answer.Body, &oauth) // Other failures have other shapes.
	if failure.Fault == chat.Unauthorized || oauth.Error == "insufficient_scope" {
		failure.Fault = chat.Unauthorized
		failure.Err = fmt.Errorf("GitLab rejected the token (%w): %s", failure.Err, makeToken)
	}
}

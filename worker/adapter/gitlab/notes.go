package gitlab

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/forge"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

type user struct {
	ID       int64  `json:"id"`
	Username string `json:"username"`
}

// account goes by the names that GitLab gives to the users of access tokens.
func (u user) account() forge.User {
	owner, _, found := strings.Cut(u.Username, "_bot")
	kind, number, _ := strings.Cut(owner, "_")
	bot := found && (kind == "project" || kind == "group") && number != "" && strings.Trim(number, "0123456789") == ""
	return forge.User{ID: u.ID, Login: u.Username, Bot: bot}
}

type note struct {
	ID           int64     `json:"id"`
	Body         string    `json:"body"`
	Author       user      `json:"author"`
	Created      time.Time `json:"created_at"`
	Updated      time.Time `json:"updated_at"`
	System       bool      `json:"system"`
	Internal     bool      `json:"internal"`
	Confidential bool      `json:"confidential"` // the older name of Internal
	Position     struct {
		Path string `json:"new_path"`
		Line int    `json:"new_line"`
	} `json:"position"`

	// discussion is empty for a note that stands alone. A reply to that would
	// make it an unresolved thread, which can block a merge.
	discussion string
}

func (n note) internal() bool { return n.Internal || n.Confidential }

func threadPath(at forge.Address) string {
	collection := "merge_requests"
	if at.Kind == forge.Issue {
		collection = "issues"
	}
	return fmt.Sprintf("/projects/%s/%s/%d", url.PathEscape(at.Repository), collection, at.Number)
}

// notes reads a thread by its discussions, since a note does not name its own.
func (s *site) notes(ctx context.Context, at forge.Address) (notes []note, err error) {
	type discussion struct {
		ID    string `json:"id"`
		Alone bool   `json:"individual_note"`
		Notes []note `json:"notes"`
	}
	discussions, _, err := forge.List(ctx, s.api, forge.Query[discussion]{Path: threadPath(at) + "/discussions"})
	for _, d := range discussions {
		for _, n := range d.Notes {
			if !d.Alone {
				n.discussion = d.ID
			}
			notes = append(notes, n)
		}
	}
	return notes, err
}

func (s *site) Comments(ctx context.Context, to forge.Address, _ time.Time) (comments []forge.Comment, err error) {
	notes, err := s.notes(ctx, to)
	for _, n := range notes {
		comments = append(comments, forge.Comment{ID: n.ID, Author: n.Author.ID, Body: n.Body})
	}
	return comments, err
}

func (s *site) Post(ctx context.Context, to forge.Address, body string) (int64, error) {
	if to.Internal {
		// GitLab makes the note public, with no error, if the account may not write
		// internal ones. Seeing one proves that it may.
		notes, err := s.notes(ctx, to)
		if err != nil {
			return 0, err
		}
		if !slices.ContainsFunc(notes, func(n note) bool { return n.internal() && (to.Discussion == "" || n.discussion == to.Discussion) }) {
			return 0, &chat.Error{Fault: chat.Refused, Err: errors.New(
				"the bot sees no internal note there, so its answer might be public: give its account the Reporter role or above")}
		}
	}
	path := threadPath(to)
	if to.Discussion != "" {
		path += "/discussions/" + url.PathEscape(to.Discussion)
	}
	var created note
	_, err := s.api.Do(ctx, wire.Request{URL: path + "/notes", JSON: struct {
		Body string `json:"body"`
		// Before GitLab 15.3 only the older name is read.
		Internal     bool `json:"internal,omitempty"`
		Confidential bool `json:"confidential,omitempty"`
	}{body, to.Internal, to.Internal}}, &created)
	return created.ID, err
}

package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/forge"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
)

// The actions of a to-do item that mean a mention.
const (
	mentioned         = "mentioned"
	directlyAddressed = "directly_addressed"
)

type todo struct {
	ID         int64     `json:"id"`
	Action     string    `json:"action_name"`
	Author     user      `json:"author"`
	Created    time.Time `json:"created_at"`
	TargetType string    `json:"target_type"`
	TargetURL  string    `json:"target_url"`
	Project    struct {
		Path string `json:"path_with_namespace"`
	} `json:"project"`
	Target struct {
		IID          int64     `json:"iid"`
		Title        string    `json:"title"`
		Description  string    `json:"description"`
		Author       user      `json:"author"`
		Created      time.Time `json:"created_at"`
		Confidential bool      `json:"confidential"`
	} `json:"target"`
}

func (t todo) key() string { return fmt.Sprint("todo-", t.ID) }

func (t todo) address() (forge.Address, bool) {
	kind := map[string]forge.Kind{"Issue": forge.Issue, "WorkItem": forge.Issue, "MergeRequest": forge.MergeRequest}[t.TargetType]
	return forge.Address{Repository: t.Project.Path, Kind: kind, Number: t.Target.IID}, kind != "" && t.Project.Path != ""
}

// Notices also reads the items that are done, because the bot's own note marks all
// of its thread's as done: also one that came in while the agent worked.
func (s *site) Notices(ctx context.Context, window forge.Window) (notices []forge.Notice, err error) {
	var todos []todo
	for _, state := range []string{"pending", "done"} { // in the order that an item moves
		list, _, err := forge.List(ctx, s.api, forge.Query[todo]{
			Path: "/todos", Values: url.Values{"state": {state}},
			Last: func(t todo) bool { return t.Created.Before(window.Floor()) },
		})
		if err != nil {
			return nil, fmt.Errorf("list to-do items: %w", err)
		}
		todos = append(todos, list...)
	}
	slices.SortFunc(todos, func(a, b todo) int { return cmp.Compare(a.ID, b.ID) })
	for _, t := range todos {
		at, ok := t.address()
		if _, wanted := s.templates.find(t.Action); !ok || !wanted {
			continue
		}
		notices = append(notices, forge.Notice{
			Key: t.key(), At: t.Created,
			Read: func(ctx context.Context) ([]forge.Mention, error) { return s.read(ctx, window, t, at) },
			Dismiss: func(ctx context.Context) error {
				_, err := s.api.Do(ctx, wire.Request{Method: http.MethodPost, URL: fmt.Sprintf("/todos/%d/mark_as_done", t.ID)}, nil)
				return err
			},
		})
	}
	return notices, nil
}

func (s *site) read(ctx context.Context, window forge.Window, t todo, at forge.Address) ([]forge.Mention, error) {
	place := "GitLab merge request " + t.TargetURL
	if at.Kind == forge.Issue {
		place = "GitLab issue " + t.TargetURL
	}
	m := forge.Mention{ID: fmt.Sprintf("%s-%d", t.Action, t.ID), Created: t.Created, Author: t.Author.account(), At: at, Text: t.Action}
	if t.Action == mentioned || t.Action == directlyAddressed {
		id, said, err := s.source(ctx, t, at)
		if err != nil {
			return nil, err
		}
		// A mention of a group, or one that another person edited in, makes an item too.
		var ok bool
		if m.Text, ok = window.Addressed(said.Body); !ok || said.Author.ID != t.Author.ID {
			s.api.Log.Debug("skipping a to-do item: its author's own text does not name the bot", "url", t.TargetURL)
			return nil, nil
		}
		switch editor, err := s.lastEditor(ctx, at, said); {
		case err != nil:
			return nil, err
		case !strings.EqualFold(editor, said.Author.Username):
			s.api.Log.Warn("skipping a mention that someone else has edited", "url", t.TargetURL, "editor", editor)
			return nil, nil
		}
		m.ID, m.Created, m.At.Internal, m.At.Discussion = id, said.Created, said.internal(), said.discussion
		if line := said.Position; line.Path != "" {
			place += " at " + strings.TrimSuffix(fmt.Sprintf("%s:%d", line.Path, line.Line), ":0")
		}
	}
	m.About = forge.About(t.Target.Author.Username, place, t.Target.Title, t.Target.Description)
	m.Confidential = t.Target.Confidential
	// A command takes all that follows it as its arguments.
	if template, _ := s.templates.find(t.Action); template != "" && !strings.HasPrefix(m.Text, "/") {
		m.Text = cmp.Or(m.Text, t.Action) + "\n\n" + fill(template, t, s.web)
	}
	return []forge.Mention{m}, nil
}

// source finds the note or description that made an item; it is empty if deleted.
// The item's own copy of the text does not tell whether it is internal.
func (s *site) source(ctx context.Context, t todo, at forge.Address) (id string, said note, err error) {
	_, anchor, isNote := strings.Cut(t.TargetURL, "#note_")
	if !isNote {
		id = fmt.Sprintf("description-%s-%s", at.Repository, at.Thread())
		return id, note{Body: t.Target.Description, Author: t.Target.Author, Created: t.Target.Created}, nil
	}
	notes, err := s.notes(ctx, at)
	if i := slices.IndexFunc(notes, func(n note) bool { return strconv.FormatInt(n.ID, 10) == anchor }); i >= 0 {
		said = notes[i]
	}
	return "note-" + anchor, said, err
}

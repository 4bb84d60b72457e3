package gitlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/chanfleet/chanfleet/worker/adapter/forge"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
)

// lastEditor names whose words a note or, if it has no ID, the description holds now.
// A maintainer can edit anyone's. It is empty if the note is gone.
func (s *site) lastEditor(ctx context.Context, at forge.Address, said note) (string, error) {
	if said.ID == 0 {
		return s.descriptionEditor(ctx, at, said.Author)
	}
	if !said.Updated.After(said.Created) {
		return said.Author.Username, nil
	}
	// Only the GraphQL API tells who edited a note.
	var query struct {
		Query string `json:"query"`
	}
	query.Query = fmt.Sprintf(`{ note(id: "gid://gitlab/Note/%d") { lastEditedBy { username } } }`, said.ID)
	var answer struct {
		Data struct {
			Note *struct{ LastEditedBy struct{ Username string } }
		}
		Errors []struct{ Message string }
	}
	_, err := s.api.Do(ctx, wire.Request{URL: s.web + "/api/graphql", JSON: query}, &answer)
	switch {
	case err != nil:
		return "", wire.AsRetryable(err)
	case len(answer.Errors) > 0:
		return "", errors.New("ask who edited a note: " + answer.Errors[0].Message)
	case answer.Data.Note == nil:
		return "", nil
	}
	return cmp.Or(answer.Data.Note.LastEditedBy.Username, said.Author.Username), nil
}

// descriptionEditor goes by the system note that GitLab adds for each such edit.
func (s *site) descriptionEditor(ctx context.Context, at forge.Address, author user) (string, error) {
	notes, err := s.notes(ctx, at)
	latest := note{Author: author}
	for _, n := range notes {
		if n.System && n.Body == "changed the description" && n.ID > latest.ID {
			latest = n
		}
	}
	return latest.Author.Username, err
}

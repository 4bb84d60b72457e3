package github

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/forge"
)

const makeGiteaToken = "under Settings > Applications, create a token that can write notifications and issues, and read repositories and the user"

// creationTime is how long Gitea may go on touching what it has just created.
const creationTime = 2 * time.Second

// isGitea goes by the path of its API, which follows GitHub's in all that is used here
// but for this file.
func isGitea(baseURL string) bool { return strings.HasSuffix(baseURL, "/api/v1") }

// touched reports whether a post may have been edited. Gitea's API does not tell by whom, nor
// whether it was an issue's text that changed. A review keeps the text that was submitted.
func (p post) touched() bool {
	return p.Submitted.IsZero() && p.Updated.Sub(p.Created) > creationTime
}

// giteaLineComments reads every review, since a later reply on a line joins the review that began it.
func (s *site) giteaLineComments(ctx context.Context, at forge.Address, reviews []post) (all []post, err error) {
	for _, review := range reviews {
		if review.Comments == 0 {
			continue
		}
		posts, _, err := forge.List(ctx, s.api, forge.Query[post]{Path: fmt.Sprintf("%s/reviews/%d/comments", pullPath(at), review.ID)})
		if err != nil {
			return nil, err
		}
		for _, p := range posts {
			p.Line = p.Position
			all = append(all, p)
		}
	}
	return all, nil
}

// Package gitlab_test runs GitLab's own client against the fake, so that the fake is not only our own belief.
package gitlab_test

import (
	"strings"
	"testing"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/forge"
	api "github.com/chanfleet/chanfleet/test/fake/gitlab"
)

func TestConversation(t *testing.T) {
	s := api.Start(api.Options{})
	defer s.Close()
	check := func(step string, err error, holds bool) {
		t.Helper()
		if err != nil || !holds {
			t.Fatalf("%s: error %v, as expected: %v", step, err, holds)
		}
	}
	client, err := gitlab.NewClient(s.Token, gitlab.WithBaseURL(s.URL()), gitlab.WithoutRetries())
	check("client", err, true)
	const project = "acme/team/app"
	public, internal := forge.Place(project, "issue", "5"), forge.Place(project, "issue", "5:internal")
	s.Write(fake.Inbound{From: s.User(1), In: internal, Text: "why?", Mention: true}, forge.Detail{Form: forge.OnDiff})
	var last string
	for range 20 {
		last = string(s.Say(fake.Inbound{From: s.User(1), In: public, Text: "why?", Mention: true}))
	}

	me, _, err := client.Users.CurrentUser()
	check("user", err, me.Username == forge.Bot && me.ID != 0)
	todos, page, err := client.Todos.ListTodos(&gitlab.ListTodosOptions{State: new("pending")})
	check("to-do items", err, len(todos) == 20 && page.NextPage == 2)
	todo := todos[0]
	check("to-do item", nil, todo.ActionName == gitlab.TodoDirectlyAddressed && todo.TargetType == gitlab.TodoTargetIssue &&
		todo.Project.PathWithNamespace == project && todo.Author.Username == "user1" && todo.Target.IID == 5 && todo.Target.Title != "" &&
		todo.CreatedAt != nil && strings.HasSuffix(todo.TargetURL, "#note_"+last))
	_, err = client.Todos.MarkTodoAsDone(todo.ID)
	check("mark as done", err, true)
	todos, _, err = client.Todos.ListTodos(&gitlab.ListTodosOptions{State: new("done")})
	check("done items", err, len(todos) == 1 && todos[0].ID == todo.ID)

	discussions, _, err := client.Discussions.ListIssueDiscussions(project, 5, nil)
	check("discussions", err, len(discussions) == 20 && !discussions[0].IndividualNote && discussions[1].IndividualNote)
	asked := discussions[0].Notes[0]
	check("note", nil, asked.Internal && asked.Body == "@demo-bot why?" && asked.Author.Username == "user1" && asked.Position.NewPath == "main.go")
	note, _, err := client.Discussions.AddIssueDiscussionNote(project, 5, discussions[0].ID, &gitlab.AddIssueDiscussionNoteOptions{Body: new("here")})
	check("reply", err, note != nil && note.Internal)
	_, _, err = client.Notes.CreateIssueNote(project, 5, &gitlab.CreateIssueNoteOptions{Body: new("between us"), Internal: new(true)})
	check("internal note", err, len(s.Messages(internal)) == 2 && len(s.Messages(public)) == 0)

	s.Inject(fake.Fault{Kind: fake.Revoked})
	_, _, err = client.Users.CurrentUser()
	check("revoked token", nil, gitlab.HasStatusCode(err, 401))
}

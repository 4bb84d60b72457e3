package catalog

import "github.com/chanfleet/chanfleet/internal/config"

var gitLab = Type{
	Name: "gitlab", DisplayName: "GitLab", PublicURL: "https://gitlab.com",
	Setup: "Sign in to GitLab as an account for the bot, not as yourself, and add it to your projects as a Reporter. " +
		"Under Edit profile > Access > Personal access tokens, generate a legacy token with the api scope.",
	Fields: []Field{
		{Key: "token", Label: "Personal access token", Kind: Secret, Required: true, Identity: true},
		{Key: "action_prompt_template", Label: "Prompts by action", Kind: Object, Each: &Field{Kind: Text},
			Description: "The actions of to-do items that start a turn, each with text to add to its prompt. Mentions alone unless set."},
		pollInterval,
		baseURL,
	},
	GroupPolicy: config.Open, SessionScope: config.ScopeChatThread, DispatchMode: config.Followup, IgnoreCase: true,
}

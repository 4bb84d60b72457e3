package catalog

var slack = Type{
	Name: "slack", DisplayName: "Slack",
	Setup: "At api.slack.com/apps, create an app from the manifest in docs/slack.md and install it. The bot token is under " +
		"OAuth & Permissions; generate the app token under Basic Information, with the scope connections:write.",
	Fields: []Field{
		{Key: "botToken", Aliases: []string{"token", "bot_token"}, Label: "Bot token (xoxb-)", Kind: Secret, Required: true},
		// Slack deals an app's events out among its sockets, so the app is what must not be shared.
		{Key: "appToken", Aliases: []string{"app_token"}, Label: "App token (xapp-)", Kind: Secret, Required: true, Identity: true},
		{Key: "replyInThread", Label: "Reply in a thread", Kind: Boolean,
			Description: "Whether a message in a channel is answered in a thread below it. False unless set."},
		baseURL,
	},
}

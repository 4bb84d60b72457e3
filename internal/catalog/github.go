package catalog

import "github.com/chanfleet/chanfleet/internal/config"

var gitHub = Type{
	Name: "github", DisplayName: "GitHub", PublicURL: "https://api.github.com",
	Setup: "Sign in to GitHub as an account for the bot, not as yourself. At github.com/settings/tokens, " +
		"create a classic token with the notifications and repo scopes; a fine-grained one cannot read notifications.",
	Fields: []Field{
		{Key: "token", Label: "Personal access token (classic)", Kind: Secret, Identity: true,
			Description: "Required unless useLocalGh is set."},
		{Key: "useLocalGh", Label: "Use the login of gh", Kind: Boolean,
			Description: "Without a token, acts as the account that GitHub's CLI is logged in to. False unless set."},
		{Key: "reasonFilter", Label: "Notification reasons", Kind: List,
			Description: "Looks for mentions only in notifications with these reasons. All unless set.",
			Each: &Field{Kind: String, Values: []string{
				"approval_requested", "assign", "author", "ci_activity", "comment", "invitation", "manual", "member_feature_requested",
				"mention", "review_requested", "security_advisory_credit", "security_alert", "state_change", "subscribed", "team_mention",
			}}},
		pollInterval,
		baseURL,
	},
	GroupPolicy: config.Open, SessionScope: config.ScopeChatThread, DispatchMode: config.Followup, IgnoreCase: true,
}

var pollInterval = Field{
	Key: "pollInterval", Label: "Poll interval (ms)", Kind: Number, Max: 24 * 60 * 60 * 1000,
	Description: "The pause between looks for new mentions. 60000 unless set.",
}

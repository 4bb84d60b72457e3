package catalog

var qq = Type{
	Name: "qq", DisplayName: "QQ",
	Setup: "At q.qq.com, create a bot. Its AppID and AppSecret are under Development Settings.",
	Fields: []Field{
		{Key: "appID", Aliases: []string{"appId"}, Label: "AppID", Kind: String, Required: true, Identity: true},
		{Key: "appSecret", Aliases: []string{"clientSecret"}, Label: "AppSecret", Kind: Secret, Required: true},
		{Key: "qqSandbox", Label: "QQ's sandbox", Kind: Boolean,
			Description: "Whether to use the address of QQ's former sandbox. False unless set."},
		{Key: "buttons", Label: "Buttons", Kind: Boolean,
			Description: "False is for a bot that may not receive button presses. True unless set."},
		baseURL,
	},
	Ignored: []string{
		"allowMention", "bufferFlushLength", "chatTypes", "cron-msg-experimental", "groupAllPolicy", "keywordTriggers",
		"maxFlushRetries", "maxGwRetries", "maxReconnectAttempts",
	},
}

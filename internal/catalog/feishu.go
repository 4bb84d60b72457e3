package catalog

var feishu = Type{
	Name: "feishu", DisplayName: "Feishu / Lark",
	Setup: "Create a custom app with the bot feature at open.feishu.cn/app (Lark: open.larksuite.com/app, with the domain \"lark\"). " +
		"Grant the permissions in docs/feishu.md, and publish a version first. Its App ID and App Secret are under Credentials & Basic Info. " +
		"Add the events once it is connected.",
	Fields: []Field{
		{Key: "clientId", Aliases: []string{"appId"}, Label: "App ID", Kind: String, Required: true, Identity: true},
		{Key: "clientSecret", Aliases: []string{"appSecret"}, Label: "App Secret", Kind: Secret, Required: true},
		{Key: "domain", Label: "Feishu or Lark", Kind: String, Values: []string{"feishu", "lark"},
			Description: "Where the app was created. Feishu unless set."},
		{Key: "webhookPort", Label: "Webhook port", Kind: Number, Max: 65535,
			Description: "Takes events by HTTP on this port, in place of a WebSocket. Needs verificationToken and encryptKey."},
		{Key: "webhookHost", Label: "Webhook host", Kind: String, Description: "The address to listen on. 127.0.0.1 unless set."},
		{Key: "verificationToken", Label: "Verification Token", Kind: Secret, Description: "From the app's Encryption Strategy page."},
		{Key: "encryptKey", Label: "Encrypt Key", Kind: Secret, Description: "From the app's Encryption Strategy page."},
		baseURL,
	},
	Ignored: []string{"collapsible", "collapsibleThreshold"},
}

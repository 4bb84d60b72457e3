package catalog

var weCom = Type{
	Name: "wecom", DisplayName: "WeCom",
	Setup: "In WeCom's workbench, open Smart Robot and create one in API mode, with a long connection. " +
		"That page shows its Bot ID and Secret.",
	Fields: []Field{
		{Key: "botId", Label: "Bot ID", Kind: String, Required: true, Identity: true},
		{Key: "secret", Label: "Secret", Kind: Secret, Required: true},
		{Key: "botName", Label: "Robot's name", Kind: String,
			Description: "Needed in groups if the name has a space, to tell where a mention ends."},
		{Key: "wsUrl", Aliases: []string{baseURL.Key}, Label: "Socket address", Kind: URL, Identity: true,
			Description: "Replaces wss://openws.work.weixin.qq.com, for a private deployment."},
	},
}

package catalog

var weixin = Type{
	Name: "weixin", DisplayName: "WeChat", Login: true,
	Setup: "Run `channel login NAME` and scan its QR code with WeChat on your phone. There is nothing to register.",
	Fields: []Field{
		{Key: "token", Aliases: []string{"botToken"}, Label: "Bot token", Kind: Secret, Required: true, Identity: true,
			Description: "Stored by `channel login`."},
		{Key: "botId", Label: "Bot ID", Kind: String, Description: "Stored by `channel login`."},
		{Key: baseURL.Key, Aliases: []string{"ilinkUrl"}, Label: baseURL.Label, Kind: URL, Identity: true, Description: baseURL.Description},
		{Key: "cdnBaseUrl", Label: "Media address", Kind: URL,
			Description: "Replaces the address of WeChat's file servers, where WeChat names none."},
		{Key: "clientVersion", Label: "Protocol version", Kind: String,
			Description: "The version announced to WeChat, such as 3.0.1. Raise it if WeChat asks for an upgrade."},
	},
	Ignored: []string{"userId", "savedAt"},
}

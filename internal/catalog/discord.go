package catalog

var discord = Type{
	Name: "discord", DisplayName: "Discord",
	Setup: "At discord.com/developers/applications, create an application and press Reset Token on its Bot page. " +
		"Add the bot to a server with a link from OAuth2, URL Generator.",
	Fields: []Field{
		{Key: "token", Aliases: []string{"botToken"}, Label: "Bot token", Kind: Secret, Required: true, Identity: true},
		baseURL,
	},
}

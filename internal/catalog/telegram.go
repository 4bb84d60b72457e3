package catalog

var telegram = Type{
	Name: "telegram", DisplayName: "Telegram",
	Setup: "Send /newbot to @BotFather in Telegram. It answers with the bot's token.",
	Fields: []Field{
		{Key: "token", Aliases: []string{"botToken"}, Label: "Bot token", Kind: Secret, Required: true, Identity: true},
		baseURL,
	},
}

package catalog

var dingTalk = Type{
	Name: "dingtalk", DisplayName: "DingTalk",
	Setup: "At open-dev.dingtalk.com, create an internal app, add a robot that receives in Stream mode, and publish it. " +
		"Its Client ID and Client Secret are under Credentials and Basic Information.",
	Fields: []Field{
		{Key: "clientId", Aliases: []string{"streamCredentials.clientId", "appKey"},
			Label: "Client ID", Kind: String, Required: true, Identity: true},
		{Key: "clientSecret", Aliases: []string{"streamCredentials.clientSecret", "appSecret"},
			Label: "Client Secret", Kind: Secret, Required: true},
		{Key: "atSender", Label: "Mention the sender", Kind: Boolean,
			Description: "Whether a reply in a group mentions the person who asked. False unless set."},
		{Key: "interactiveCards", Label: "Cards", Kind: Object, Description: "Which messages are cards. All are on unless set.", Fields: []Field{
			{Key: "enabled", Kind: Boolean, Description: "False turns all cards off."},
			{Key: "statusCard", Kind: Object, Description: "The card that shows a turn's progress.", Fields: []Field{
				{Key: "enabled", Kind: Boolean, Description: "False shows no progress."},
			}},
			{Key: "permissionCard", Kind: Object, Description: "Cards with buttons, such as those that ask for approval.", Fields: []Field{
				{Key: "enabled", Kind: Boolean, Description: "False leaves their commands to be typed."},
				{Key: "timeoutMs", Kind: Number, Description: "Has no effect."},
			}},
			{Key: "questionCard", Kind: Object, Description: "Has no effect."},
		}},
		baseURL,
	},
	Ignored: []string{"useConnectionManager"},
}

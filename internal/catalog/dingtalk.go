package catalog

var dingTalk = Type{Name: "dingtalk", DisplayName: "DingTalk", Fields: []Field{baseURL}}

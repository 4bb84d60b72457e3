package catalog

var feishu = Type{Name: "feishu", DisplayName: "Feishu", Fields: []Field{baseURL}}

package catalog

var weCom = Type{Name: "wecom", DisplayName: "WeCom", Fields: []Field{baseURL}}

package catalog

var weixin = Type{Name: "weixin", DisplayName: "WeChat", Fields: []Field{baseURL}}

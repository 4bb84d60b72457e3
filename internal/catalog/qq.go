package catalog

var qq = Type{Name: "qq", DisplayName: "QQ", Fields: []Field{baseURL}}

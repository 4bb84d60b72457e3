package catalog

var discord = Type{Name: "discord", DisplayName: "Discord", Fields: []Field{baseURL}}

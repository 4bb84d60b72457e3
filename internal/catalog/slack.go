package catalog

var slack = Type{Name: "slack", DisplayName: "Slack", Fields: []Field{baseURL}}

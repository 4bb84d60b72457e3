package catalog

var gitHub = Type{Name: "github", DisplayName: "GitHub", Fields: []Field{baseURL}}

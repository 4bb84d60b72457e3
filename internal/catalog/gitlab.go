package catalog

var gitLab = Type{Name: "gitlab", DisplayName: "GitLab", Fields: []Field{baseURL}}

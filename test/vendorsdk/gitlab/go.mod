module github.com/chanfleet/chanfleet/test/vendorsdk/gitlab

go 1.26.0

require (
	github.com/chanfleet/chanfleet v0.0.0
	gitlab.com/gitlab-org/api/client-go/v3 v3.40.0
)

require (
	github.com/coder/websocket v1.8.15 // indirect
	github.com/google/go-querystring v1.2.0 // indirect
	github.com/hashicorp/go-cleanhttp v0.5.2 // indirect
	github.com/hashicorp/go-retryablehttp v0.7.8 // indirect
	github.com/yuin/goldmark/v2 v2.1.16 // indirect
	golang.org/x/oauth2 v0.37.0 // indirect
	golang.org/x/time v0.16.0 // indirect
)

replace github.com/chanfleet/chanfleet => ../../..

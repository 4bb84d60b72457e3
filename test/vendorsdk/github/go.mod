module github.com/chanfleet/chanfleet/test/vendorsdk/github

go 1.26.0

require (
	github.com/chanfleet/chanfleet v0.0.0
	github.com/google/go-github/v93 v93.0.0
)

require (
	github.com/coder/websocket v1.8.15 // indirect
	github.com/google/go-querystring v1.2.0 // indirect
	github.com/yuin/goldmark/v2 v2.1.16 // indirect
)

replace github.com/chanfleet/chanfleet => ../../..

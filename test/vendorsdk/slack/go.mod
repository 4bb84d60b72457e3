module github.com/chanfleet/chanfleet/test/vendorsdk/slack

go 1.26.0

require (
	github.com/chanfleet/chanfleet v0.0.0
	github.com/slack-go/slack v0.36.0
)

require (
	github.com/coder/websocket v1.8.15 // indirect
	github.com/gorilla/websocket v1.5.3 // indirect
	github.com/yuin/goldmark/v2 v2.1.16 // indirect
)

replace github.com/chanfleet/chanfleet => ../../..

module github.com/chanfleet/chanfleet/test/vendorsdk/dingtalk

go 1.26.0

require (
	github.com/chanfleet/chanfleet v0.0.0
	github.com/open-dingtalk/dingtalk-stream-sdk-go v0.9.1
)

require (
	github.com/coder/websocket v1.8.15 // indirect
	github.com/google/uuid v1.6.0 // indirect
	github.com/gorilla/websocket v1.5.0 // indirect
	github.com/yuin/goldmark/v2 v2.1.16 // indirect
)

replace github.com/chanfleet/chanfleet => ../../..

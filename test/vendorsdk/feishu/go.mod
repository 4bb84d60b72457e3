module github.com/chanfleet/chanfleet/test/vendorsdk/feishu

go 1.26.0

require (
	github.com/chanfleet/chanfleet v0.0.0
	github.com/larksuite/oapi-sdk-go/v3 v3.13.0
)

require (
	github.com/cenkalti/backoff/v5 v5.0.3 // indirect
	github.com/coder/websocket v1.8.15 // indirect
	github.com/gogo/protobuf v1.3.2 // indirect
	github.com/gorilla/websocket v1.5.0 // indirect
	github.com/yuin/goldmark/v2 v2.1.16 // indirect
	google.golang.org/protobuf v1.36.12 // indirect
)

replace github.com/chanfleet/chanfleet => ../../..

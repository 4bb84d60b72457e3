module github.com/chanfleet/chanfleet/test/vendorsdk/discord

go 1.26.0

require (
	github.com/bwmarrin/discordgo v0.28.1
	github.com/chanfleet/chanfleet v0.0.0
)

require (
	github.com/coder/websocket v1.8.15 // indirect
	github.com/gorilla/websocket v1.4.2 // indirect
	github.com/yuin/goldmark/v2 v2.1.16 // indirect
	golang.org/x/crypto v0.0.0-20210421170649-83a5a9bb288b // indirect
	golang.org/x/sys v0.50.0 // indirect
)

replace github.com/chanfleet/chanfleet => ../../..

package discord

import (
	"encoding/json"
	"net/http"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/gateway"
)

func bot() Fields { return Fields{"id": BotID, "username": "demo", "bot": true} }

func (s *Server) application(*http.Request, fake.Place) gateway.Answer {
	flags := 1 << 19
	if s.options.NoMessageContent {
		flags = 0
	}
	return gateway.OK(Fields{"id": BotID, "name": "Demo", "flags": flags})
}

func (s *Server) locate(*http.Request, fake.Place) gateway.Answer {
	const daily = 1000
	return gateway.OK(Fields{"url": s.SocketURL("/socket"), "shards": 1, "session_start_limit": Fields{
		"total": daily, "remaining": daily - s.options.SessionsUsed - s.Identifies(), "reset_after": 3_600_000, "max_concurrency": 1,
	}})
}

func roles(*http.Request, fake.Place) gateway.Answer {
	return gateway.OK([]Fields{
		{"id": GuildID, "name": "@everyone"},
		{"id": RoleID, "name": "demo", "managed": true, "tags": Fields{"bot_id": BotID}},
	})
}

func channel(_ *http.Request, in fake.Place) gateway.Answer {
	const text, direct, publicThread, category = 0, 1, 11, "903"
	switch {
	case in.Thread != "":
		return gateway.OK(Fields{"id": in.Thread, "type": publicThread, "guild_id": GuildID, "name": "a thread", "parent_id": in.Chat})
	case in.Group:
		return gateway.OK(Fields{"id": in.Chat, "type": text, "guild_id": GuildID, "name": "team", "parent_id": category})
	}
	return gateway.OK(Fields{"id": ChannelID(in), "type": direct})
}

func openDirect(r *http.Request, _ fake.Place) gateway.Answer {
	var body struct {
		User string `json:"recipient_id"`
	}
	if json.NewDecoder(r.Body).Decode(&body) != nil || body.User == "" || body.User[0] != '1' {
		return gateway.Failure(http.StatusBadRequest, 50033, "Invalid Recipient(s)")
	}
	return gateway.OK(Fields{"id": directKind + body.User, "type": 1})
}

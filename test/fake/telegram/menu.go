package telegram

import (
	"encoding/json"
	"regexp"
	"unicode/utf8"
)

// Command is an entry of the bot's menu.
type Command struct {
	Name        string `json:"command"`
	Description string `json:"description"`
}

func (s *Server) setMyCommands(c call) (any, *refusal) {
	var commands []Command
	if json.Unmarshal([]byte(c.values["commands"]), &commands) != nil || len(commands) > 100 {
		return nil, badRequest("BOT_COMMANDS_TOO_MUCH")
	}
	name := regexp.MustCompile(`^[a-z0-9_]{1,32}$`)
	for _, command := range commands {
		if !name.MatchString(command.Name) {
			return nil, badRequest("BOT_COMMAND_INVALID")
		}
		if command.Description == "" || utf8.RuneCountInString(command.Description) > 256 {
			return nil, badRequest("BOT_COMMAND_DESCRIPTION_INVALID")
		}
	}
	s.Menu.Store(&commands)
	return true, nil
}

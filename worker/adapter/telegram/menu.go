package telegram

import (
	"context"
	"fmt"
	"strings"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"github.com/chanfleet/chanfleet/worker/chat"
)

const maxDescription = 256

// SetMenu spells a hyphen as "_": a command here has only letters, digits and that.
func (a *adapter) SetMenu(ctx context.Context, commands []chat.Command) error {
	menu := make([]gotgbot.BotCommand, len(commands))
	for i, c := range commands {
		menu[i] = gotgbot.BotCommand{Command: strings.ReplaceAll(c.Name, "-", "_"), Description: fmt.Sprintf("%.*s", maxDescription, c.Help)}
	}
	_, err := a.bot.SetMyCommandsWithContext(ctx, menu, nil)
	return err
}

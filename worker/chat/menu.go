package chat

import "context"

// Menu is an adapter whose platform lists a bot's commands. It works only for a
// built-in adapter.
type Menu interface {
	// SetMenu is called once, after Connect.
	SetMenu(ctx context.Context, commands []Command) error
}

package wizard

import (
	"context"
	"slices"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/lang"
)

// chooseLanguage suggests Chinese on the platforms whose users mostly write it. A
// script that names no language gets the usual one.
func (w *wizard) chooseLanguage(ctx context.Context, d *draft) error {
	chinese := slices.Contains([]string{"dingtalk", "feishu", "qq", "wecom", "weixin"}, d.typ.Name) && d.keys["domain"] != "lark"
	if !chinese || d.keys["language"] != nil || !w.guided {
		return nil
	}
	w.screen.Say("")
	i, err := w.screen.Choose(ctx, "Language of the bot's own messages", []string{"简体中文", "English"})
	if err == nil && i == 0 {
		d.keys["language"] = lang.Chinese
	}
	return err
}

// offerTasks asks only where the channel's sessions allow named tasks.
func (w *wizard) offerTasks(ctx context.Context, d *draft) error {
	if d.keys["multiSession"] != nil || !w.guided {
		return nil
	}
	if ch, err := d.check(); err != nil || ch.SessionScope != config.ScopeUser {
		return err
	}
	w.screen.Say("")
	w.screen.Say("Named tasks let you run several sessions side by side in one chat, each with its own branch if you like.")
	yes, err := w.screen.Confirm(ctx, "Turn on named tasks?")
	if yes {
		d.keys["multiSession"] = true
	}
	return err
}

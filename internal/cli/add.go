package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chanfleet/chanfleet/internal/catalog"
	"github.com/chanfleet/chanfleet/internal/cli/bot"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/internal/cli/wizard"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/workspace/settings"
)

const maxSecret = 64 << 10

// sources are the ways to give a setting's value to `channel add`.
type sources struct {
	literal, variables []string
	stdin              string
}

func addCommand(s *screen.Screen) *cobra.Command {
	var o wizard.Options
	var from sources
	var folder string
	cmd := &cobra.Command{
		Use: "add [NAME]", Short: "Set up a bot, step by step",
		Long: `Asks for a platform and its credentials, checks them, finds an agent, and lets you in
when you write to the bot. Secrets are kept in Chanfleet's home, outside the workspace.
Without a terminal it asks nothing, and takes everything from the flags.`,
		Example: `  channel add
  channel add ops --type telegram --set-env token=BOT_TOKEN --owner 42 --trust
  pass show bot | channel add ops --type telegram --set-stdin token --trust
  channel add ops --type telegram --set 'token=$BOT_TOKEN'    # read at each start`,
		Args: takes(0, 1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			setup, err := open(s, folder)
			if err != nil {
				return err
			}
			if o.Values, err = from.values(cmd.Context(), s); err != nil {
				return err
			}
			o.Name, o.Owner = optional(args), strings.TrimSpace(o.Owner)
			return wizard.Run(cmd.Context(), setup, s, o)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Type, "type", "", "the `platform`, such as telegram")
	flags.StringArrayVar(&from.literal, "set", nil, "a setting, as `KEY=VALUE`; repeatable")
	flags.StringArrayVar(&from.variables, "set-env", nil, "a setting copied from the environment, as `KEY=VARIABLE`; repeatable")
	flags.StringVar(&from.stdin, "set-stdin", "", "read this `KEY`'s value from standard input")
	flags.StringVar(&o.Agent, "agent", "", "the agent's `preset` (default: the one in the settings, or one on PATH)")
	flags.StringVar(&o.Owner, "owner", "", "the operator's user `ID`, instead of waiting for their message")
	flags.BoolVar(&o.PairLater, "pair-later", false, "wait for no message: you pair once the bot runs")
	flags.BoolVar(&o.Trust, "trust", false, "trust the folder from now on, without asking")
	workspaceFlag(cmd, &folder)

	for flag, values := range map[string][]string{"type": catalog.Names(), "agent": settings.PresetNames()} {
		_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
	}
	return cmd
}

// values quotes no argument in its errors, since any may be a misplaced secret.
func (from sources) values(ctx context.Context, s *screen.Screen) (values map[string]string, err error) {
	values = map[string]string{}
	for _, pair := range from.literal {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, errors.New("--set takes KEY=VALUE, such as baseUrl=https://bots.example.com")
		}
		values[key] = value
	}
	for _, pair := range from.variables {
		key, name, _ := strings.Cut(pair, "=")
		if values[key] = os.Getenv(name); values[key] == "" {
			return nil, errors.New("--set-env takes KEY=VARIABLE, such as token=BOT_TOKEN, and that variable must be exported and not empty")
		}
	}
	if from.stdin != "" {
		values[from.stdin], err = s.Input(ctx, maxSecret)
	}
	return values, err
}

func loginCommand(s *screen.Screen) *cobra.Command {
	var folder string
	cmd := &cobra.Command{
		Use: "login NAME", Short: "Log a WeChat channel in with a QR code",
		Example: "  channel login wx",
		Args:    takes(1, 1), ValidArgsFunction: channelNames(s, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return login(cmd.Context(), s, folder, args[0]) },
	}
	workspaceFlag(cmd, &folder)
	return cmd
}

func login(ctx context.Context, s *screen.Screen, folder, name string) error {
	setup, err := open(s, folder)
	if err != nil {
		return err
	}
	ch, err := setup.Find(name)
	if err != nil {
		return err
	}
	if editor, err := setup.Registry.EditorOf(ch); err == nil {
		typ, _ := catalog.Find(ch.Type)
		if view, _ := editor.View(); typ.Login && view.Channels[name].Secrets["token"].Present {
			return fmt.Errorf(`the "token" of %q in %s would override a login: remove it first`, name, ch.File)
		}
	}
	// Other faults do not stand in the way: a damaged login is mended by a new one.
	user, err := bot.Login(ctx, setup, &ch.Channel, s)
	if err != nil {
		return errors.Join(err, ch.Err)
	}
	setup.Settings = setup.Registry.Load()
	if ch, err = setup.Find(name); err != nil || ch.Err != nil {
		return errors.Join(errors.New("the login is saved, but the channel cannot start yet"), err, ch.Err)
	}
	s.Say("Logged in. A running daemon takes the login up by itself.")
	if ch.SenderPolicy == config.Allowlist && !slices.Contains(slices.Concat(ch.AllowedUsers, ch.Operators), string(user)) {
		s.Say(`The bot answers you once %q is in its "allowedUsers", in %s.`, user, ch.File)
	}
	return nil
}

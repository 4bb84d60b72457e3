package manager

import (
	"context"

	"github.com/chanfleet/chanfleet/routes/api"
)

func (f *fleet) reread(explicit bool) {
	f.config.Settings.Reread(explicit)
	f.waiting = f.config.Settings.Waiting()
	f.publish()
}

// choose applies a change with the groups that the settings give its selection.
func (f *fleet) choose(ctx context.Context, c change) (touched bool, err error) {
	if c.selection != nil {
		if c.groups, err = f.config.Settings.Resolve(*c.selection); err != nil {
			return false, err
		}
	}
	return f.apply(ctx, c)
}

// refresh follows a save: it replaces the workers whose settings have changed.
func (f *fleet) refresh(ctx context.Context, selection *api.Selection) error {
	f.reread(false)
	_, err := f.choose(ctx, change{selection: selection, renew: renewNone, unattended: true})
	return err
}

package workspace

import "github.com/chanfleet/chanfleet/workspace/settings"

// Earlier is a settings file as it once was, with the secrets that it referred to.
type Earlier struct {
	file    *settings.File
	secrets settings.Source
}

// Remember returns the file as it is now, for Revert.
func (e Editor) Remember() (Earlier, error) {
	t, err := e.open(nil)
	return Earlier{file: t.file, secrets: settings.Read(e.registry.home.Secrets())}, err
}

// Revert takes back the edit that gave the file that revision.
func (e Editor) Revert(revision string, earlier Earlier) error {
	_, err := e.edit(revision, func(t target) (settings.Edit, error) {
		return t.file.Revert(earlier.file, earlier.secrets, settings.Read(e.registry.home.Secrets())), nil
	})
	return err
}

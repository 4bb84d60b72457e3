package settings

// Revert returns the edit that makes f what it was before, with the stored secrets that
// it had then. secrets is secrets.env as it was, and as it is.
func (f *File) Revert(before *File, secretsBefore, secretsNow Source) Edit {
	had, _ := ParseEnv(secretsBefore) // One that does not parse has lost nothing.
	has, _ := ParseEnv(secretsNow)
	edit := Edit{from: f.root, to: before.root, exact: &[2]Source{f.Source, before.Source}, Secrets: map[string]string{}}
	if before.root == nil {
		edit.to, edit.exact = &node{kind: object}, nil
	}
	for name := range storedIn(before.Source) {
		if value, ok := had[name]; ok && has[name] == "" {
			edit.Secrets[name] = value
		}
	}
	return edit
}

package settings

import "slices"

// OwnStartup returns the serve.channels of file alone, and whether that decides for the
// file's channels. It does if the file is Chanfleet's and has the key.
func (s Scope) OwnStartup(file *File) (Startup, bool) {
	if file.Origin == Qwen || file.root.get("serve", "channels") == nil {
		return Startup{}, false
	}
	return Scope{Files: []*File{file}, Variables: s.Variables}.Startup(), true
}

// Listing returns e, extended so that the serve.channels of file has a name or lacks
// it. Where the file has no list of names yet, its list begins as seed.
func (e Edit) Listing(file *File, name string, listed bool, seed []string) Edit {
	if e.to == nil {
		e.from, e.to = file.root, file.root
	}
	list := e.to.get("serve", "channels")
	if list == nil || slices.Contains(list.strings(), All) {
		list = nil
		for _, inherited := range seed {
			list = list.listing(inherited, true)
		}
	}
	e.to = e.to.with([]string{"serve", "channels"}, list.listing(name, listed))
	return e
}

package chat

import "io"

// NamedFile is what a Downloader returns if only the download tells the file's name. The
// Attachment then has none. It works only for a built-in adapter.
type NamedFile struct {
	io.ReadCloser
	// Name is the sender's own text, and not safe as a path.
	Name string
}

package wire

import (
	"fmt"
	"hash/crc32"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// AsEdit makes the new content of a message an edit of it. Version is the platform's
// time of the edit; two edits within its precision differ by their text.
func AsEdit(e chat.Envelope, version string) chat.Envelope {
	e.Replaces, e.Sent, e.Partial = e.ID, time.Time{}, false
	e.ID = chat.MessageID(fmt.Sprintf("%s:edit:%s:%08x", e.ID, version, crc32.ChecksumIEEE([]byte(e.Text))))
	return e
}

// Quoted makes the files of a message that is replied to the attachments of the reply.
// A voice note among them is not the sender speaking.
func Quoted(files []chat.Attachment) []chat.Attachment {
	for i := range files {
		files[i].Voice = false
	}
	return files
}

package wire

import "github.com/chanfleet/chanfleet/worker/chat"

// Quoted makes the files of a message that is replied to the attachments of the reply.
// A voice note among them is not the sender speaking.
func Quoted(files []chat.Attachment) []chat.Attachment {
	for i := range files {
		files[i].Voice = false
	}
	return files
}

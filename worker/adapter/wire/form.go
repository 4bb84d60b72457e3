package wire

import (
	"bytes"
	"cmp"
	"io"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"os"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// Form is a multipart body with one file, which is streamed from disk.
type Form struct {
	Values map[string]string
	// Field is the name under which File is sent.
	Field string
	File  chat.File
}

// attach makes the form req's body. The HTTP client closes the file.
func (f *Form) attach(req *http.Request) error {
	var frame bytes.Buffer // writing to it cannot fail
	form := multipart.NewWriter(&frame)
	for name, value := range f.Values {
		_ = form.WriteField(name, value)
	}
	_, _ = form.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {multipart.FileContentDisposition(f.Field, f.File.Name)},
		"Content-Type":        {cmp.Or(f.File.MIME, "application/octet-stream")},
	})
	split := frame.Len()
	_ = form.Close()
	head, tail := frame.Bytes()[:split], frame.Bytes()[split:]

	info, err := os.Stat(f.File.Path)
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", form.FormDataContentType())
	req.ContentLength = int64(frame.Len()) + info.Size()
	req.GetBody = func() (io.ReadCloser, error) {
		file, err := os.Open(f.File.Path)
		if err != nil {
			return nil, err
		}
		return struct {
			io.Reader
			io.Closer
		}{io.MultiReader(bytes.NewReader(head), io.LimitReader(file, info.Size()), bytes.NewReader(tail)), file}, nil
	}
	req.Body, err = req.GetBody()
	return err
}

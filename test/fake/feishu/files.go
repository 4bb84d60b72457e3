package feishu

import (
	"crypto/rand"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/test/fake"
)

const (
	maxImage = 10 << 20
	maxFile  = 30 << 20
)

func (s *Server) uploadImage(c call) http.Handler {
	data, refusal := formFile(c, "image", maxImage)
	if refusal != nil {
		return refusal
	}
	file := fake.File{MIME: http.DetectContentType(data), Data: data}
	if c.FormValue("image_type") != "message" || !isImage(file) {
		return refused(234011, "Can't recognize the image format.")
	}
	return success(Fields{"image_key": s.keep("img_", file)})
}

func (s *Server) uploadFile(c call) http.Handler {
	data, refusal := formFile(c, "file", maxFile)
	if refusal != nil {
		return refusal
	}
	if c.FormValue("file_name") == "" || !slices.Contains([]string{"opus", "mp4", "pdf", "doc", "xls", "ppt", "stream"}, c.FormValue("file_type")) {
		return refused(234001, "Invalid request param.")
	}
	return success(Fields{"file_key": s.keep("file_", fake.File{Name: c.FormValue("file_name"), Data: data})})
}

func formFile(c call, field string, most int) ([]byte, http.Handler) {
	part, _, err := c.FormFile(field)
	if err != nil {
		return nil, refused(234001, "Invalid request param.")
	}
	defer part.Close()
	switch data, _ := io.ReadAll(part); {
	case len(data) == 0:
		return nil, refused(234010, "File's size can't be 0.")
	case len(data) > most:
		return nil, refused(234006, "The file size exceed the max value.")
	default:
		return data, nil
	}
}

func (s *Server) keep(prefix string, file fake.File) string {
	key := prefix + rand.Text()
	s.uploads.Store(key, file)
	return key
}

func (s *Server) uploaded(prefix, key string) *fake.File {
	if file, ok := s.uploads.Load(key); ok && strings.HasPrefix(key, prefix) {
		return new(file.(fake.File))
	}
	return nil
}

// download wants a file's own message, and its own type.
func (s *Server) download(c call) http.Handler {
	e, _ := s.Event(c.id())
	i := slices.IndexFunc(e.Files, func(file fake.File) bool { return file.Ref == c.PathValue("key") })
	if i < 0 || c.FormValue("type") != map[bool]string{true: "image", false: "file"}[isImage(e.Files[i])] {
		return refused(234003, "File not in msg.")
	}
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(e.Files[i].Data) })
}

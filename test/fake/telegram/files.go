package telegram

import (
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/chanfleet/chanfleet/test/fake"
)

const (
	maxPhoto    = 10 << 20
	maxDownload = 20 << 20
	maxUpload   = 50 << 20
)

func attach(m Fields, file fake.File) {
	described := Fields{"file_id": file.Ref, "file_unique_id": file.Ref, "file_size": len(file.Data)}
	if strings.HasPrefix(file.MIME, "image/") {
		m["photo"] = []Fields{{"file_id": "thumbnail", "file_unique_id": "thumbnail", "file_size": 1}, described}
		return
	}
	described["mime_type"] = file.MIME
	switch file.MIME {
	case "audio/ogg":
		m["voice"] = described
	case "video/mp4":
		m["video"], described["file_name"] = described, file.Name
	default:
		m["document"], described["file_name"] = described, file.Name
	}
}

func (s *Server) getFile(c call) (any, *refusal) {
	file, ok := s.File(c.values["file_id"])
	if !ok {
		return nil, badRequest("invalid file_id")
	}
	if len(file.Data) > maxDownload {
		return nil, badRequest("file is too big")
	}
	path := "files/" + file.Ref
	if s.options.LocalDir != "" {
		path = filepath.Join(s.options.LocalDir, s.Token, "documents", file.Ref)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, file.Data, 0o600)); err != nil {
			return nil, badRequest(err.Error())
		}
	}
	return Fields{"file_id": file.Ref, "file_unique_id": file.Ref, "file_size": len(file.Data), "file_path": path}, nil
}

func (s *Server) serveFile(w http.ResponseWriter, r *http.Request) {
	file, ok := s.File(r.PathValue("ref"))
	if !ok || r.PathValue("bot") != "bot"+s.Token {
		http.NotFound(w, r)
		return
	}
	s.Serve(w, fake.Download, "", func(f fake.Fault) { refuse(w, f) }, func(w http.ResponseWriter) { _, _ = w.Write(file.Data) })
}

func (s *Server) sendFile(c call, kind string) (any, *refusal) {
	part, header, err := c.FormFile(kind)
	if err != nil {
		return nil, badRequest("there is no " + kind + " in the request")
	}
	defer part.Close()
	data, err := io.ReadAll(part)
	switch {
	case err != nil, len(data) == 0:
		return nil, badRequest("file must be non-empty")
	case len(data) > maxUpload:
		return nil, &refusal{status: http.StatusRequestEntityTooLarge, description: "Request Entity Too Large"}
	case kind == "photo" && (len(data) > maxPhoto || !strings.HasPrefix(http.DetectContentType(data), "image/")):
		return nil, badRequest("IMAGE_PROCESS_FAILED")
	}
	m, refused := s.compose(c, "caption", maxCaption)
	if refused != nil {
		return nil, refused
	}
	// Ref tells a test whether it came as a photo, a document or another kind.
	m.File = &fake.File{Name: header.Filename, MIME: header.Header.Get("Content-Type"), Data: data, Ref: kind}
	m, _ = s.Post(m)
	return own(m), nil
}

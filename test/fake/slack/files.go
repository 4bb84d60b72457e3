package slack

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"strconv"

	"github.com/chanfleet/chanfleet/test/fake"
)

// upload is a file on its way. Its Data is nil until it has come.
type upload struct {
	file   fake.File
	length int
}

func (s *Server) describe(ref string, file fake.File) Fields {
	link := cmp.Or(s.options.FileHost, s.URL()) + "/files-pri/" + ref
	fields := Fields{"id": ref, "name": file.Name, "mimetype": file.MIME, "size": len(file.Data), "url_private": link, "url_private_download": link}
	if file.MIME == "audio/ogg" {
		fields["subtype"] = "slack_audio"
	}
	return fields
}

func (s *Server) fileInfo(r *http.Request, _ fake.Place) Fields {
	file, exists := s.File(r.FormValue("file"))
	if !exists {
		return failure("file_not_found")
	}
	return Fields{"file": s.describe(r.FormValue("file"), file)}
}

func (s *Server) download(w http.ResponseWriter, r *http.Request) {
	s.Serve(w, fake.Download, "", func(fake.Fault) { refuse(w, fake.Fault{Kind: fake.Outage}) }, func(w http.ResponseWriter) {
		file, exists := s.File(r.PathValue("ref"))
		if !exists || r.Header.Get("Authorization") != "Bearer "+s.BotToken {
			file.Data = []byte("<!DOCTYPE html><title>Sign in | Slack</title>") // with status 200
		}
		_, _ = w.Write(file.Data)
	})
}

func (s *Server) reserveUpload(r *http.Request, _ fake.Place) Fields {
	length, _ := strconv.Atoi(r.FormValue("length"))
	if length <= 0 || r.FormValue("filename") == "" {
		return failure("invalid_arguments")
	}
	id := "F" + rand.Text()
	s.uploads.Store(id, upload{fake.File{Name: r.FormValue("filename")}, length})
	return Fields{"file_id": id, "upload_url": s.URL() + "/upload/" + id}
}

func (s *Server) receiveFile(w http.ResponseWriter, r *http.Request) {
	stored, _ := s.uploads.Load(r.PathValue("id"))
	u, reserved := stored.(upload)
	body, _, err := r.FormFile("file")
	if err == nil {
		defer body.Close()
		u.file.Data, err = io.ReadAll(body)
	}
	if err != nil || !reserved || len(u.file.Data) != u.length {
		http.Error(w, "bad upload", http.StatusBadRequest)
		return
	}
	u.file.MIME = http.DetectContentType(u.file.Data)
	s.uploads.Store(r.PathValue("id"), u)
	_, _ = io.WriteString(w, "OK - "+strconv.Itoa(u.length))
}

func (s *Server) completeUpload(r *http.Request, in fake.Place) Fields {
	var files []struct{ ID string }
	if json.Unmarshal([]byte(r.FormValue("files")), &files) != nil || len(files) != 1 {
		return failure("invalid_arguments")
	}
	stored, _ := s.uploads.LoadAndDelete(files[0].ID)
	u, _ := stored.(upload)
	if u.file.Data == nil {
		return failure("file_not_found")
	}
	comment := r.FormValue("initial_comment")
	s.Post(fake.Message{In: in, File: &u.file, Source: comment, Text: display(comment, true)})
	return Fields{"files": []Fields{{"id": files[0].ID, "title": u.file.Name}}}
}

package dingtalk

import (
	"crypto/rand"
	"io"
	"net/http"

	"github.com/chanfleet/chanfleet/test/fake"
)

const maxUpload = 20 << 20

func (s *Server) downloadLink(w http.ResponseWriter, body struct{ RobotCode, DownloadCode string }) {
	s.serve(w, fake.Download, "", currentRefusals(), func() answer {
		if _, found := s.File(body.DownloadCode); !found || body.RobotCode != ClientID {
			return invalid("invalidParameter.robotCode.downloadCode")
		}
		return ok(Fields{"downloadUrl": s.URL() + "/files/" + body.DownloadCode})
	})
}

func (s *Server) download(w http.ResponseWriter, r *http.Request) {
	if file, found := s.File(r.PathValue("ref")); found {
		_, _ = w.Write(file.Data)
	} else {
		http.NotFound(w, r)
	}
}

// upload keeps the file with its kind, "image" or "file", as its Ref.
func (s *Server) upload(w http.ResponseWriter, r *http.Request) {
	s.serve(w, fake.Upload, "", legacyRefusals(), func() answer {
		if r.URL.Query().Get("access_token") != s.token() {
			return legacyRefusals()[fake.Revoked]
		}
		part, header, err := r.FormFile("media")
		if err != nil {
			return errcode(43008, "参数需要multipart类型")
		}
		defer part.Close()
		file := fake.File{Name: header.Filename, MIME: header.Header.Get("Content-Type"), Ref: r.FormValue("type")}
		if file.Ref != "image" && file.Ref != "file" {
			return errcode(40004, "不合法的媒体文件类型")
		}
		if file.Data, err = io.ReadAll(part); err != nil || len(file.Data) == 0 || len(file.Data) > maxUpload {
			return errcode(40006, "不合法的文件大小")
		}
		id := "@" + rand.Text()
		s.media.Store(id, file)
		return ok(Fields{"errcode": 0, "errmsg": "ok", "media_id": id, "type": file.Ref})
	})
}

func (s *Server) uploaded(id string) (fake.File, bool) {
	stored, _ := s.media.Load(id)
	file, found := stored.(fake.File)
	return file, found
}

package wecom

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/test/fake"
)

const (
	maxChunk  = 512 << 10
	maxChunks = 100
	minUpload = 5
)

func key(ref string) []byte {
	sum := sha256.Sum256([]byte(ref))
	sum[0] = 0xff // which the alphabets of base64 spell differently
	return sum[:]
}

// link spells the keys of images and of other files in different alphabets, as both occur.
func (s *Server) link(file fake.File) Fields {
	alphabet := base64.RawURLEncoding
	if strings.HasPrefix(file.MIME, "image/") {
		alphabet = base64.RawStdEncoding
	}
	return Fields{"url": s.URL() + "/files/" + file.Ref, "aeskey": alphabet.EncodeToString(key(file.Ref))}
}

func (s *Server) download(w http.ResponseWriter, r *http.Request) {
	file, found := s.File(r.PathValue("ref"))
	if !found {
		http.NotFound(w, r)
		return
	}
	s.Serve(w, fake.Download, "", func(fake.Fault) { w.WriteHeader(http.StatusBadGateway) }, func(w http.ResponseWriter) {
		padding := 32 - len(file.Data)%32
		data := slices.Concat(file.Data, bytes.Repeat([]byte{byte(padding)}, padding))
		block, _ := aes.NewCipher(key(file.Ref)) // the key has a valid size
		cipher.NewCBCEncrypter(block, key(file.Ref)[:aes.BlockSize]).CryptBlocks(data, data)
		w.Header().Set("Content-Disposition", `attachment; filename="`+url.PathEscape(file.Name)+`"`)
		_, _ = w.Write(data)
	})
}

type upload struct {
	Type, Filename string
	Size           int `json:"total_size"`
	Count          int `json:"total_chunks"`
	chunks         [][]byte
}

type chunk struct {
	Upload string `json:"upload_id"`
	Index  int    `json:"chunk_index"`
	Data   []byte `json:"base64_data"`
}

func (s *Server) startUpload(u upload) answer {
	return s.attempt(fake.Upload, "", func() answer {
		most := map[string]int{"image": 10 << 20, "file": 20 << 20}[u.Type]
		if u.Filename == "" || u.Size < minUpload || u.Size > most || u.Count < 1 || u.Count > maxChunks {
			return invalid("type, name or size")
		}
		id := rand.Text()
		u.chunks = make([][]byte, u.Count)
		s.uploads.Store(id, &u)
		return ok(Fields{"upload_id": id})
	})
}

func (s *Server) addChunk(c chunk) answer {
	stored, _ := s.uploads.Load(c.Upload)
	u, found := stored.(*upload)
	if !found || c.Index < 0 || c.Index >= u.Count || len(c.Data) > maxChunk {
		return invalid("chunk")
	}
	u.chunks[c.Index] = c.Data
	return ok(nil)
}

// finishUpload keeps the file with its type as its Ref.
func (s *Server) finishUpload(c chunk) answer {
	stored, _ := s.uploads.LoadAndDelete(c.Upload)
	u, found := stored.(*upload)
	if !found {
		return invalid("upload_id")
	}
	file := fake.File{Name: u.Filename, Ref: u.Type, Data: slices.Concat(u.chunks...)}
	if len(file.Data) != u.Size {
		return invalid("total_size")
	}
	id := rand.Text()
	s.media.Store(id, file)
	return ok(Fields{"type": u.Type, "media_id": id})
}

func (s *Server) uploaded(kind, id string) (*fake.File, bool) {
	stored, _ := s.media.Load(id)
	file, _ := stored.(fake.File)
	return &file, file.Ref == kind
}

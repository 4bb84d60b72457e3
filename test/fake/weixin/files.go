package weixin

import (
	"crypto/aes"
	"crypto/md5"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// The values of media_type.
const (
	imageKind = 1
	videoKind = 2
	fileKind  = 3
)

// awkward makes a parameter that only arrives if the bot escapes it.
const awkward = "a+b/c=&"

func keyOf(ref string) []byte {
	sum := md5.Sum([]byte(ref))
	return sum[:]
}

// attachment uses a different one of the three spellings of a key for each kind.
func (s *Server) attachment(file fake.File) Fields {
	key, media := keyOf(file.Ref), Fields{"encrypt_query_param": awkward + file.Ref}
	if !s.options.BareMedia {
		media = Fields{"encrypt_query_param": "unused", "full_url": s.URL() + "/c2c/download?encrypted_query_param=" + file.Ref}
	}
	switch kind, _, _ := strings.Cut(file.MIME, "/"); kind {
	case "image":
		media["aes_key"] = make([]byte, len(key)) // aeskey wins
		return Fields{"type": 2, "image_item": Fields{"media": media, "aeskey": hex.EncodeToString(key)}}
	case "audio":
		media["aes_key"] = key
		return Fields{"type": 3, "voice_item": Fields{"media": media}}
	case "video":
		media["aes_key"] = key
		return Fields{"type": 5, "video_item": Fields{"media": media}}
	}
	media["aes_key"] = hex.AppendEncode(nil, key)
	return Fields{"type": 4, "file_item": Fields{"media": media, "file_name": file.Name, "len": strconv.Itoa(len(file.Data))}}
}

func (s *Server) serveDownload(w http.ResponseWriter, r *http.Request) {
	file, ok := s.File(strings.TrimPrefix(r.FormValue("encrypted_query_param"), awkward))
	if !ok {
		http.NotFound(w, r)
		return
	}
	s.Serve(w, fake.Download, "", func(fake.Fault) { refuse(w, fake.Fault{}) }, func(w http.ResponseWriter) {
		_, _ = w.Write(seal(keyOf(file.Ref), file.Data))
	})
}

// upload is what the bot announced, and then sent.
type upload struct {
	Name      string  `json:"filekey"`
	Kind      int     `json:"media_type"`
	To        chat.ID `json:"to_user_id"`
	Size      int     `json:"rawsize"`
	Sum       string  `json:"rawfilemd5"`
	Encrypted int     `json:"filesize"`
	Key       string  `json:"aeskey"`
	data      []byte
}

func (s *Server) getUploadURL(c call) Fields {
	if key, err := hex.DecodeString(c.Key); err != nil || len(key) != aes.BlockSize || c.Name == "" || c.To == "" {
		return failure(-3, "invalid upload")
	}
	s.uploads.Store(c.Name, c.upload)
	if s.options.BareMedia {
		return Fields{"upload_param": awkward}
	}
	return Fields{"upload_full_url": s.URL() + "/c2c/upload?filekey=" + c.Name}
}

func (s *Server) serveUpload(w http.ResponseWriter, r *http.Request) {
	stored, _ := s.uploads.Load(r.URL.Query().Get("filekey"))
	announced, ok := stored.(upload)
	sealed, _ := io.ReadAll(r.Body)
	if !ok || len(sealed) != announced.Encrypted || s.options.BareMedia && r.URL.Query().Get("encrypted_query_param") != awkward {
		http.Error(w, "not the announced upload", http.StatusBadRequest)
		return
	}
	key, _ := hex.DecodeString(announced.Key)
	announced.data = unseal(key, sealed, announced.Size)
	if fmt.Sprintf("%x", md5.Sum(announced.data)) != announced.Sum || string(seal(key, announced.data)) != string(sealed) {
		http.Error(w, "not the announced content", http.StatusBadRequest)
		return
	}
	s.uploads.Store("receipt-"+announced.Name, announced)
	w.Header().Set("X-Encrypted-Param", "receipt-"+announced.Name)
}

type sentFile struct {
	Media struct {
		Param string `json:"encrypt_query_param"`
		Key   string `json:"aes_key"`
	} `json:"media"`
	Name      string `json:"file_name"`
	Length    string `json:"len"`
	ImageSize int    `json:"mid_size"`
	VideoSize int    `json:"video_size"`
}

// claim returns the file that an item refers to, or nil if a phone could not open it.
func (s *Server) claim(sent sentFile, kind int) *fake.File {
	stored, _ := s.uploads.Load(sent.Media.Param)
	u, _ := stored.(upload)
	sized, mime := sent.Length == strconv.Itoa(u.Size), ""
	switch kind {
	case imageKind:
		sized, mime = sent.ImageSize == u.Encrypted, http.DetectContentType(u.data)
	case videoKind:
		sized, mime = sent.VideoSize == u.Encrypted, "video/mp4"
	}
	if u.data == nil || u.Kind != kind || !sized || sent.Media.Key != base64.StdEncoding.EncodeToString([]byte(u.Key)) {
		return nil
	}
	return &fake.File{Name: sent.Name, MIME: mime, Data: u.data}
}

// seal is AES-128-ECB with PKCS#7.
func seal(key, plain []byte) []byte {
	block, _ := aes.NewCipher(key)
	sealed := make([]byte, (len(plain)/aes.BlockSize+1)*aes.BlockSize)
	for i := copy(sealed, plain); i < len(sealed); i++ {
		sealed[i] = byte(len(sealed) - len(plain))
	}
	for i := 0; i < len(sealed); i += aes.BlockSize {
		block.Encrypt(sealed[i:], sealed[i:])
	}
	return sealed
}

func unseal(key, sealed []byte, size int) []byte {
	block, _ := aes.NewCipher(key)
	plain := make([]byte, len(sealed))
	for i := 0; i+aes.BlockSize <= len(sealed); i += aes.BlockSize {
		block.Decrypt(plain[i:], sealed[i:])
	}
	return plain[:max(0, min(size, len(plain)))]
}

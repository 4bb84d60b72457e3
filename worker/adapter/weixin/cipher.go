package weixin

import (
	"bufio"
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// WeChat keeps files under AES-128 in ECB mode, with PKCS#7 padding.
const keySize = 16

// parseKey reads base64 of the key itself or of its hexadecimal digits.
func parseKey(encoded string) (cipher.Block, error) {
	key, err := base64.StdEncoding.DecodeString(encoded)
	if err == nil && len(key) == 2*keySize {
		key, err = hex.AppendDecode(nil, key)
	}
	if err != nil || len(key) != keySize {
		return nil, errors.New("the file came with an unusable key")
	}
	return aes.NewCipher(key)
}

// encrypt overwrites its argument.
func encrypt(block cipher.Block, data []byte) []byte {
	padding := aes.BlockSize - len(data)%aes.BlockSize
	data = append(data, bytes.Repeat([]byte{byte(padding)}, padding)...)
	for chunk := range slices.Chunk(data, aes.BlockSize) {
		block.Encrypt(chunk, chunk)
	}
	return data
}

// decrypter streams, so that the caller's size cap also caps memory.
type decrypter struct {
	io.Closer
	source *bufio.Reader
	block  cipher.Block
	buffer [32 << 10]byte
	// err follows ready, which is the unread part of buffer.
	ready []byte
	err   error
}

func decrypt(block cipher.Block, body io.ReadCloser) io.ReadCloser {
	return &decrypter{Closer: body, source: bufio.NewReaderSize(body, 2*len(decrypter{}.buffer)), block: block}
}

func (d *decrypter) Read(p []byte) (int, error) {
	if len(d.ready) == 0 && d.err == nil {
		d.ready, d.err = d.next()
	}
	if len(d.ready) == 0 {
		return 0, d.err
	}
	n := copy(p, d.ready)
	d.ready = d.ready[n:]
	return n, nil
}

// next looks a byte ahead, to know the last block, which holds the padding.
func (d *decrypter) next() ([]byte, error) {
	ahead, err := d.source.Peek(len(d.buffer) + 1)
	last := errors.Is(err, io.EOF)
	if err != nil && !last {
		return nil, err
	}
	data := d.buffer[:copy(d.buffer[:], ahead)]
	_, _ = d.source.Discard(len(data)) // they are buffered
	if len(data) == 0 || len(data)%aes.BlockSize != 0 {
		return nil, damaged("it is cut short")
	}
	for chunk := range slices.Chunk(data, aes.BlockSize) {
		d.block.Decrypt(chunk, chunk)
	}
	if !last {
		return data, nil
	}
	padding := data[len(data)-1]
	plain, padded := bytes.CutSuffix(data, bytes.Repeat([]byte{padding}, int(padding)))
	if !padded || padding == 0 || padding > aes.BlockSize {
		return nil, damaged("its key does not fit")
	}
	return plain, io.EOF
}

func damaged(why string) error {
	return &chat.Error{Fault: chat.Refused, Err: fmt.Errorf("the file cannot be decrypted: %s", why)}
}

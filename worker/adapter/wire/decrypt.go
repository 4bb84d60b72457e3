package wire

import (
	"bufio"
	"bytes"
	"crypto/cipher"
	"errors"
	"io"

	"github.com/chanfleet/chanfleet/worker/chat"
)

var errDamaged = &chat.Error{Fault: chat.Refused, Err: errors.New("the file cannot be decrypted: it is cut short, or its key does not fit")}

// Decrypt streams a file, so that a large one is never in memory. It is padded as
// in PKCS #7, with up to maxPadding bytes, which is a multiple of the block size.
func Decrypt(body io.ReadCloser, mode cipher.BlockMode, maxPadding int) io.ReadCloser {
	return &decrypter{Closer: body, source: bufio.NewReaderSize(body, 32<<10), mode: mode, maxPadding: maxPadding}
}

type decrypter struct {
	io.Closer
	source     *bufio.Reader
	mode       cipher.BlockMode
	maxPadding int
	plain      bytes.Buffer
	err        error
}

func (d *decrypter) Read(p []byte) (int, error) {
	if d.plain.Len() == 0 && d.err == nil {
		d.err = d.fill()
	}
	if d.plain.Len() == 0 {
		return 0, d.err
	}
	return d.plain.Read(p)
}

// fill decrypts one buffer. Before the end it holds back what might be padding.
func (d *decrypter) fill() error {
	data, err := d.source.Peek(d.source.Size())
	switch {
	case err == nil:
		data = data[:len(data)-d.maxPadding]
	case !errors.Is(err, io.EOF):
		return err
	case len(data) == 0 || len(data)%d.mode.BlockSize() != 0:
		return errDamaged
	}
	d.mode.CryptBlocks(data, data)
	if err != nil {
		last := data[len(data)-1:]
		padding := int(last[0])
		if padding == 0 || padding > d.maxPadding || !bytes.HasSuffix(data, bytes.Repeat(last, padding)) {
			return errDamaged
		}
		data = data[:len(data)-padding]
	}
	d.plain.Write(data)
	_, _ = d.source.Discard(len(data)) // it is buffered
	return err
}

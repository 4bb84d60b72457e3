package weixin

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"slices"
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

// ecbDecrypter is a cipher.BlockMode.
type ecbDecrypter struct{ cipher.Block }

func (d ecbDecrypter) CryptBlocks(dst, src []byte) {
	for at := 0; at < len(src); at += aes.BlockSize {
		d.Decrypt(dst[at:], src[at:])
	}
}

package feishu

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
)

// The field numbers of a frame, and of a header in it.
const (
	fieldSeq, fieldLog, fieldService, fieldMethod = 1, 2, 3, 4
	fieldHeader, fieldPayload                     = 5, 8
	fieldKey, fieldValue                          = 1, 2
)

const controlMethod = 0

// frame is one protobuf message on the socket.
type frame struct {
	method  uint64
	headers map[string]string
	payload []byte
	// echo is the encoding of all but the payload, which an answer repeats.
	echo []byte
}

// field is one protobuf field, with whichever of number and data its type has.
type field struct {
	id          protowire.Number
	number      uint64
	data, whole []byte
}

func eachField(encoded []byte, visit func(field) error) error {
	for len(encoded) > 0 {
		id, kind, size := protowire.ConsumeField(encoded)
		if size < 0 {
			return protowire.ParseError(size)
		}
		_, _, tag := protowire.ConsumeTag(encoded)
		f := field{id: id, whole: encoded[:size]}
		switch kind {
		case protowire.VarintType:
			f.number, _ = protowire.ConsumeVarint(encoded[tag:])
		case protowire.BytesType:
			f.data, _ = protowire.ConsumeBytes(encoded[tag:])
		}
		if err := visit(f); err != nil {
			return err
		}
		encoded = encoded[size:]
	}
	return nil
}

func parseFrame(encoded []byte) (frame, error) {
	parsed := frame{headers: map[string]string{}}
	err := eachField(encoded, func(f field) error {
		if f.id == fieldPayload {
			parsed.payload = f.data
			return nil
		}
		parsed.echo = append(parsed.echo, f.whole...)
		switch f.id {
		case fieldMethod:
			parsed.method = f.number
		case fieldHeader:
			return parsed.addHeader(f.data)
		}
		return nil
	})
	return parsed, err
}

func (f *frame) addHeader(encoded []byte) error {
	var key, value string
	err := eachField(encoded, func(part field) error {
		switch part.id {
		case fieldKey:
			key = string(part.data)
		case fieldValue:
			value = string(part.data)
		}
		return nil
	})
	f.headers[key] = value
	return err
}

func (f *frame) answer(payload string) []byte { return appendText(f.echo, fieldPayload, payload) }

func pingFrame(service uint64) (encoded []byte) {
	// All four numbers are required, zero or not.
	for _, f := range []field{{id: fieldSeq}, {id: fieldLog}, {id: fieldService, number: service}, {id: fieldMethod, number: controlMethod}} {
		encoded = protowire.AppendVarint(protowire.AppendTag(encoded, f.id, protowire.VarintType), f.number)
	}
	header := appendText(appendText(nil, fieldKey, "type"), fieldValue, "ping")
	return appendText(encoded, fieldHeader, string(header))
}

func appendText(encoded []byte, id protowire.Number, text string) []byte {
	return protowire.AppendString(protowire.AppendTag(encoded, id, protowire.BytesType), text)
}

const (
	maxParts        = 256
	maxWaitingParts = 1024
	maxWaitingBytes = 16 << 20
)

// joiner puts together events that came in several frames, in any order.
type joiner struct {
	waiting map[string][][]byte
	// parts and size count what has come since waiting was last empty.
	parts, size int
}

// add returns the whole payload once f completes it.
func (j *joiner) add(f frame) (payload []byte, whole bool, err error) {
	sum, _ := strconv.Atoi(f.headers["sum"]) // absent means one
	if sum <= 1 {
		return f.payload, true, nil
	}
	// What is forgotten here was not acknowledged, and so comes again.
	if len(j.waiting) == 0 || j.parts > maxWaitingParts || j.size > maxWaitingBytes {
		*j = joiner{waiting: map[string][][]byte{}}
	}
	id := f.headers["message_id"]
	seq, err := strconv.Atoi(f.headers["seq"])
	if err != nil || seq < 0 || seq >= sum || sum > maxParts {
		return nil, false, fmt.Errorf("it calls itself part %.20q of %d", f.headers["seq"], sum)
	}
	parts := j.waiting[id]
	if len(parts) != sum {
		parts = make([][]byte, sum)
		j.waiting[id] = parts
	}
	if len(f.payload) == 0 {
		return nil, false, errors.New("it is an empty part")
	}
	parts[seq], j.parts, j.size = f.payload, j.parts+1, j.size+len(f.echo)+len(f.payload)
	if slices.ContainsFunc(parts, func(part []byte) bool { return part == nil }) {
		return nil, false, nil
	}
	delete(j.waiting, id)
	return bytes.Join(parts, nil), true, nil
}

package jsonrpc

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/tidwall/gjson"
)

// maxBacklog is how much may be unwritten before a peer's requests have to wait.
const maxBacklog = 64 << 20

// Run handles messages until the input ends, and only then fails the open calls:
// a peer that answers and exits has answered.
func (c *Conn) Run() error {
	defer c.end()
	in := bufio.NewReaderSize(c.config.In, 32<<10)
	for {
		line, size, err := readLine(in, c.config.MaxLine)
		cut := size > len(line)
		if line = bytes.TrimSpace(line); len(line) > 0 {
			handled := (cut || json.Valid(line)) && c.dispatch(string(line), cut)
			if (cut || !handled) && c.config.Skipped != nil {
				c.config.Skipped(size)
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// readLine returns at most limit bytes of the next line, and its full size. A long
// line gets memory of its own, which is not held on to.
func readLine(in *bufio.Reader, limit int) (line []byte, size int, err error) {
	piece, err := in.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return piece[:min(len(piece), limit)], len(piece), err
	}
	var pieces [][]byte
	for {
		if size < limit {
			pieces = append(pieces, bytes.Clone(piece[:min(len(piece), limit-size)]))
		}
		size += len(piece)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.Join(pieces, nil), size, err
		}
		piece, err = in.ReadSlice('\n')
	}
}

// dispatch reports whether the line was a message. It only locates the fields,
// which makes a chunk of text several times cheaper than decoding them would.
func (c *Conn) dispatch(line string, cut bool) bool {
	m := Message{Cut: cut}
	var result, refusal string
	var versioned, hasResult bool
	gjson.Parse(line).ForEach(func(key, value gjson.Result) bool {
		switch {
		case key.Str == "result":
			result, hasResult = value.Raw, true
		case value.Type == gjson.Null:
		case key.Str == "jsonrpc":
			versioned = true
		case key.Str == "id":
			m.ID = ID(strings.Clone(value.Raw))
		case key.Str == "method":
			m.Method = value.Str
		case key.Str == "params":
			m.Params = value.Raw
		case key.Str == "error":
			refusal = value.Raw
		}
		return true
	})
	switch {
	case m.ID == "" && m.Method == "":
		return false
	case m.Method == "":
		// A structured log line can have an "id" too. A cut line may have lost one of the marks.
		answers := hasResult || refusal != ""
		if isAnswer := answers && versioned || cut && (answers || versioned); !isAnswer {
			return false
		}
		c.settle(m.ID, response(result, refusal, cut))
	case m.ID == "":
		c.config.Handle(m)
	default:
		c.serve(m)
	}
	return true
}

func (c *Conn) serve(request Message) {
	if request.Cut {
		c.Answer(request.ID, nil, &Error{Code: CodeInvalidParams, Message: "Request too large"})
	} else if !c.config.Handle(request) {
		c.Answer(request.ID, nil, ErrUnknownMethod)
	}
	c.out.flush(maxBacklog)
}

func response(result, refusal string, cut bool) Response {
	if cut {
		return Response{err: errors.New("the answer is too large")}
	}
	if refusal == "" {
		return Response{result: result}
	}
	e := &Error{}
	if json.Unmarshal([]byte(refusal), e) != nil {
		e = &Error{Code: CodeInternal, Message: gjson.Parse(refusal).String()}
	}
	return Response{err: e}
}

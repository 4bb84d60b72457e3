package web

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"

	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	blockBytes = 512 << 10
	maxBlocks  = 512
	nextKey    = "block/next"
	// refFormat is a file's first block, its size and a random tag.
	refFormat = "%d-%d-%s"
)

var (
	errGone     = refusal{http.StatusGone, "the file is no longer kept; send it again"}
	errTooLarge = refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the file is over %d MiB; put it in the workspace and name it instead", maxFileBytes>>20)}
)

// fileStore keeps files in a ring of blocks, where new ones overwrite the oldest. Each
// block begins with its file's reference, so one that was overwritten is noticed.
type fileStore struct {
	state chat.State
	mu    sync.Mutex // guards the value at nextKey
}

func blockKey(n int64) string { return "block/" + strconv.FormatInt(n%maxBlocks, 10) }

// blocks is at least 1, so that an empty file can be found too.
func blocks(size int64) int64 { return max(1, (size+blockBytes-1)/blockBytes) }

// put stores size bytes, and returns their reference.
func (s *fileStore) put(ctx context.Context, content io.Reader, size int64) (string, error) {
	if size > maxFileBytes {
		return "", &chat.Error{Fault: chat.Refused, Err: errTooLarge}
	}
	first, err := s.reserve(ctx, blocks(size))
	if err != nil {
		return "", fmt.Errorf("store a file: %w", err)
	}
	ref := fmt.Sprintf(refFormat, first, size, rand.Text())
	for i := range blocks(size) {
		block := make([]byte, int64(len(ref))+1+min(blockBytes, size-i*blockBytes))
		if _, err := io.ReadFull(content, block[copy(block, ref+"\n"):]); err != nil {
			return "", fmt.Errorf("read a file: %w", err)
		}
		if err := s.state.Put(ctx, blockKey(first+i), block); err != nil {
			return "", fmt.Errorf("store a file: %w", err)
		}
	}
	return ref, nil
}

func (s *fileStore) reserve(ctx context.Context, count int64) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stored, err := s.state.Get(ctx, nextKey)
	if err != nil {
		return 0, err
	}
	first, _ := strconv.ParseInt(string(stored), 10, 64) // With no value, the ring is new.
	return first, s.state.Put(ctx, nextKey, strconv.AppendInt(nil, (first+count)%maxBlocks, 10))
}

// open returns a file's content and size, or errGone.
func (s *fileStore) open(ctx context.Context, ref string) (io.Reader, int64, error) {
	r := &blockReader{ctx: ctx, state: s.state, ref: ref}
	var size int64
	var tag string
	if _, err := fmt.Sscanf(ref, refFormat, &r.next, &size, &tag); err != nil {
		return nil, 0, &chat.Error{Fault: chat.Refused, Err: errGone}
	}
	r.end = r.next + blocks(size)
	return r, size, r.fill()
}

// blockReader holds one block of a file at a time.
type blockReader struct {
	ctx       context.Context
	state     chat.State
	ref       string
	next, end int64
	unread    []byte
}

func (r *blockReader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.next >= r.end {
			return 0, io.EOF
		}
		if err := r.fill(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *blockReader) fill() error {
	block, err := r.state.Get(r.ctx, blockKey(r.next))
	if err != nil {
		return fmt.Errorf("read a stored file: %w", err)
	}
	data, ours := bytes.CutPrefix(block, []byte(r.ref+"\n"))
	if !ours {
		return &chat.Error{Fault: chat.Refused, Err: errGone}
	}
	r.unread = data
	r.next++
	return nil
}

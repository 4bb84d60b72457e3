package plugin

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/chanfleet/chanfleet/proto/adapterpb"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// host is the worker's side of the Host service.
type host struct {
	adapterpb.UnimplementedHostServer
	config chat.Config
}

func (h host) Get(ctx context.Context, entry *adapterpb.Entry) (*adapterpb.Entry, error) {
	value, err := h.config.State.Get(ctx, entry.GetKey())
	return &adapterpb.Entry{Value: value}, err
}

func (h host) Put(ctx context.Context, entry *adapterpb.Entry) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, h.config.State.Put(ctx, entry.GetKey(), entry.GetValue())
}

func (h host) Hide(_ context.Context, secret *adapterpb.Secret) (*emptypb.Empty, error) {
	h.config.Hide(secret.GetValue())
	return &emptypb.Empty{}, nil
}

func (h host) Log(ctx context.Context, record *adapterpb.Record) (*emptypb.Empty, error) {
	var fields map[string]any
	decoder := json.NewDecoder(bytes.NewReader(record.GetLine()))
	decoder.UseNumber()
	if err := decoder.Decode(&fields); err != nil {
		return nil, err
	}
	var level slog.Level
	name, _ := fields[slog.LevelKey].(string)
	_ = level.UnmarshalText([]byte(name)) // Otherwise it is Info.
	message, _ := fields[slog.MessageKey].(string)
	var attrs []slog.Attr
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if key != slog.TimeKey && key != slog.LevelKey && key != slog.MessageKey {
			attrs = append(attrs, slog.Any(key, fields[key]))
		}
	}
	h.config.Log.LogAttrs(ctx, level, message, attrs...)
	return &emptypb.Empty{}, nil
}

// maxLine bounds a line of output. A longer one is left out whole, since a secret
// that is cut in two would not be recognised.
const maxLine = 16 << 10

// output logs what a plugin prints, in whole lines.
type output struct {
	log     *slog.Logger
	pending []byte
	// telling is the line most likely to explain an exit: a panic's, or else the last.
	telling string
}

func (o *output) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		if len(o.pending) <= maxLine {
			o.pending = append(o.pending, piece...)
		}
		if bytes.HasSuffix(piece, []byte("\n")) {
			o.flush()
		}
	}
	return len(p), nil
}

func (o *output) flush() {
	line := string(bytes.TrimSpace(o.pending))
	if len(o.pending) > maxLine {
		line = "(a line that is too long)"
	}
	if o.pending = nil; line == "" {
		return
	}
	o.log.Info("plugin output", "line", line)
	if !strings.HasPrefix(o.telling, "panic: ") && !strings.HasPrefix(o.telling, "fatal error: ") {
		o.telling = line
	}
}

func (o *output) cause() string {
	if o.telling == "" {
		return ""
	}
	return ": " + o.telling
}

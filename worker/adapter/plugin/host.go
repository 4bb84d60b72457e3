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

	"github.com/chanfleet/chanfleet/internal/pluginhost"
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

// output logs what a plugin prints. A long line is left out whole, since a secret that
// is cut in two would not be recognised.
func output(config chat.Config) *pluginhost.Lines {
	return &pluginhost.Lines{Show: func(line string) string {
		if line = strings.TrimSpace(line); len(line) > pluginhost.MaxLine {
			line = "(a line that is too long)"
		}
		config.Log.Info("plugin output", "line", line)
		return line
	}}
}

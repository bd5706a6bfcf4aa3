package sluicebox

import (
	"context"
	"log/slog"
	"strings"
)

//go:wasmimport sluicebox:transform/host@1.0.0 log
func writeLog(level uint32, line string)

// hostLog sends each record to the stream's log, which adds the time and the level itself.
type hostLog struct {
	slog.Handler // Writes a record's attributes into line.
	line         *strings.Builder
}

func newHostLog() hostLog {
	line := &strings.Builder{}
	onlyAttributes := func(groups []string, attribute slog.Attr) slog.Attr {
		key := attribute.Key
		if groups == nil && (key == slog.TimeKey || key == slog.LevelKey || key == slog.MessageKey) {
			return slog.Attr{}
		}
		return attribute
	}
	options := slog.HandlerOptions{Level: slog.LevelDebug, ReplaceAttr: onlyAttributes}
	return hostLog{slog.NewTextHandler(line, &options), line}
}

func (h hostLog) Handle(ctx context.Context, record slog.Record) error {
	h.line.Reset()
	err := h.Handler.Handle(ctx, record)
	line := strings.TrimSpace(record.Message + " " + h.line.String())
	writeLog(uint32(min(max(record.Level/4+1, 0), 3)), strings.ToValidUTF8(line, "\uFFFD"))
	return err
}

func (h hostLog) WithAttrs(attributes []slog.Attr) slog.Handler {
	return hostLog{h.Handler.WithAttrs(attributes), h.line}
}

func (h hostLog) WithGroup(name string) slog.Handler {
	return hostLog{h.Handler.WithGroup(name), h.line}
}

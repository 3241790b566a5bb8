package juju

import (
	"bytes"
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// maxArgument stays under Linux's 128 KiB limit on one argument.
const maxArgument = 127 << 10

// logHandler sends records to juju-log as "message key=value ...".
type logHandler struct {
	slog.Handler // formats the attributes into sink.attrs
	sink         *logSink
}

type logSink struct {
	agent Agent
	mu    sync.Mutex
	attrs bytes.Buffer
	used  atomic.Bool
}

func newLogHandler(sink *logSink) logHandler {
	return logHandler{sink: sink, Handler: slog.NewTextHandler(&sink.attrs, &slog.HandlerOptions{
		Level: slog.LevelDebug,
		ReplaceAttr: func(groups []string, attr slog.Attr) slog.Attr {
			if len(groups) == 0 && (attr.Key == slog.TimeKey || attr.Key == slog.LevelKey || attr.Key == slog.MessageKey) {
				return slog.Attr{}
			}
			return attr
		},
	})}
}

func (l logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return logHandler{l.Handler.WithAttrs(attrs), l.sink}
}

func (l logHandler) WithGroup(name string) slog.Handler {
	return logHandler{l.Handler.WithGroup(name), l.sink}
}

func (l logHandler) Handle(ctx context.Context, record slog.Record) error {
	l.sink.mu.Lock()
	defer l.sink.mu.Unlock()
	l.sink.used.Store(true)
	l.sink.attrs.Reset()
	if err := l.Handler.Handle(ctx, record); err != nil {
		return err
	}
	line := argument(strings.TrimSpace(record.Message + " " + l.sink.attrs.String()))
	for part := range slices.Chunk([]byte(line), maxArgument) {
		call := Call{Tool: "juju-log", Args: []string{"--log-level", logLevel(record.Level), "--", string(part)}}
		if _, err := l.sink.agent.Call(ctx, call); err != nil {
			return err
		}
	}
	return nil
}

func logLevel(level slog.Level) string {
	switch {
	case level >= slog.LevelError:
		return "ERROR"
	case level >= slog.LevelWarn:
		return "WARNING"
	case level >= slog.LevelInfo:
		return "INFO"
	}
	return "DEBUG"
}

// argument replaces the one byte that a process's argument cannot hold.
func argument(text string) string { return strings.ReplaceAll(text, "\x00", "\uFFFD") }

package juju

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"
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
	return logHandler{sink: sink, Handler: slog.NewTextHandler(&sink.attrs, &slog.HandlerOptions{Level: slog.LevelDebug})}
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
	bare := slog.NewRecord(time.Time{}, slog.LevelInfo, "", 0)
	record.Attrs(func(attr slog.Attr) bool {
		bare.AddAttrs(attr)
		return true
	})
	if err := l.Handler.Handle(ctx, bare); err != nil {
		return err
	}
	attrs := strings.TrimPrefix(l.sink.attrs.String(), `level=INFO msg=""`)
	// A record often tells of the very context that has just ended.
	ctx = context.WithoutCancel(ctx)
	for line := argument(strings.TrimSpace(record.Message + attrs)); line != ""; {
		size := min(len(line), maxArgument)
		for size < len(line) && !utf8.RuneStart(line[size]) {
			size--
		}
		call := Call{Tool: "juju-log", Args: []string{"--log-level", logLevel(record.Level), "--", line[:size]}}
		if _, err := l.sink.agent.Call(ctx, call); err != nil {
			return err
		}
		line = line[size:]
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

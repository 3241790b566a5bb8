package juju_test

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func logged(t *testing.T, write func(context.Context, *slog.Logger)) []string {
	t.Helper()
	var lines []string
	for _, entry := range run(t, jujutest.State{}, updateStatus, func(ctx context.Context, h *juju.Hook) { write(ctx, h.Log) }).Record.Logs {
		if strings.HasSuffix(entry.Module, ".juju-log") {
			lines = append(lines, entry.Level+" "+entry.Message)
		}
	}
	return lines
}

func TestRecordsReachTheUnitsLog(t *testing.T) {
	t.Parallel()
	assert.Equal(t, []string{
		"DEBUG --debug",
		`INFO renewed names="a b" days=3`,
		"WARNING slow app=blog call.tries=2",
		"ERROR nul\uFFFD and \uFFFD",
		"INFO moved time=noon level=3 msg=hi",
		`INFO read content="secret content [key]"`,
	}, logged(t, func(_ context.Context, log *slog.Logger) {
		log.Debug("--debug")
		log.Info("renewed", "names", "a b", "days", 3)
		log.With("app", "blog").WithGroup("call").Warn("slow", "tries", 2)
		log.Error("nul\x00 and \xff")
		log.Info("moved", "time", "noon", "level", 3, "msg", "hi")
		log.Info("read", "content", juju.SecretContent{"key": "hunter2"})
		log.Info("") // juju-log would refuse it
	}))
}

func TestALongRecordIsSplitBetweenCharacters(t *testing.T) {
	t.Parallel()
	text := "x" + strings.Repeat("é", 150_000)
	lines := logged(t, func(_ context.Context, log *slog.Logger) { log.Info(text) })
	var whole strings.Builder
	for _, line := range lines {
		assert.True(t, utf8.ValidString(line))
		assert.Less(t, len(line), 128<<10)
		whole.WriteString(strings.TrimPrefix(line, "INFO "))
	}
	assert.True(t, whole.String() == text, "the parts make up the record")
}

func TestARecordOutlivesItsContext(t *testing.T) {
	t.Parallel()
	assert.Equal(t, []string{"WARNING gave up"}, logged(t, func(ctx context.Context, log *slog.Logger) {
		ctx, cancel := context.WithCancel(ctx)
		cancel()
		log.WarnContext(ctx, "gave up")
	}))
}

func TestGoroutinesCanShareTheLog(t *testing.T) {
	t.Parallel()
	assert.ElementsMatch(t, []string{"INFO done n=0", "INFO done n=1", "INFO done n=2"}, logged(t, func(_ context.Context, log *slog.Logger) {
		var all sync.WaitGroup
		for n := range 3 {
			all.Go(func() { log.Info("done", "n", n) })
		}
		all.Wait()
	}))
}

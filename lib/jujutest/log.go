package jujutest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gateway-tls/gateway-tls/lib/jujutest/internal/toolio"
)

// maxLog is how many of its latest log entries a model keeps at least.
const maxLog = 20_000

// LogEntry is one line of a unit's log.
type LogEntry struct {
	// Number counts the model's entries from 1.
	Number int
	Time   time.Time
	Unit   string
	// Level is TRACE, DEBUG, INFO, WARNING, ERROR or CRITICAL.
	Level string
	// Module is as in debug-log: "unit.app/0.juju-log", "unit.app/0.install"
	// for a hook's own output, or "juju.worker.uniter.operation".
	Module  string
	Message string
}

// Log returns the entries whose number is above after. Only the latest 20,000
// are sure to be kept.
func (m *Model) Log(after int) []LogEntry {
	defer m.c.lock()()
	start, _ := slices.BinarySearchFunc(m.log, after+1, func(e LogEntry, n int) int { return cmp.Compare(e.Number, n) })
	return slices.Clone(m.log[start:])
}

func (m *Model) addLog(entry LogEntry) LogEntry {
	m.logged++
	entry.Number, entry.Time = m.logged, m.c.now()
	if len(m.log) == 2*maxLog {
		m.log = slices.Delete(m.log, 0, maxLog)
	}
	m.log = append(m.log, entry)
	return entry
}

func (h *hookContext) log(level, module, message string) {
	entry := h.unit.app.model.addLog(LogEntry{Unit: h.unit.name, Level: level, Module: module, Message: message})
	h.record.Logs = append(h.record.Logs, entry)
}

func jujuLog(in *invocation) error {
	if len(in.Words) == 0 {
		return toolio.Usagef("no message specified")
	}
	module := "unit." + in.unit.name + ".juju-log"
	level := strings.ToUpper(cmp.Or(in.Flag("l"), "INFO"))
	switch {
	case in.On("debug"):
		level = "DEBUG"
	case level == "WARN":
		level = "WARNING"
	case !slices.Contains([]string{"TRACE", "DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"}, level):
		in.log("WARNING", module, fmt.Sprintf("Specified log level of %q is not valid", in.Flag("l")))
		level = "INFO"
	}
	message := strings.Join(in.Words, " ")
	if in.relation != nil {
		message = in.relation.name() + ": " + message
	}
	in.log(level, module, message)
	return nil
}

package cli

import (
	"slices"
	"sync"
	"time"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// maxHistory is how many of the latest hooks are sure to be remembered.
const maxHistory = 20_000

// hookRecord is one hook, action or command, as "sim hooks" prints it. It holds
// no argument of a tool call, since those can be secret.
type hookRecord struct {
	model    string
	event    jujutest.Event // Only the name and the action are set.
	Unit     string         `json:"unit" yaml:"unit"`
	Hook     string         `json:"hook" yaml:"hook"`
	Leader   bool           `json:"leader" yaml:"leader"`
	Start    time.Time      `json:"start" yaml:"start"`
	ExitCode int            `json:"exit-code" yaml:"exit-code"`
	Error    string         `json:"error,omitempty" yaml:"error,omitempty"`
	Duration int64          `json:"duration-ns" yaml:"duration-ns"`
	PeakRSS  int64          `json:"peak-rss-bytes" yaml:"peak-rss-bytes"`
	Calls    []string       `json:"tool-calls" yaml:"tool-calls"`
	Writes   []string       `json:"writes" yaml:"writes"`
}

func newHookRecord(r jujutest.Record) hookRecord {
	record := hookRecord{
		model: r.Model, event: jujutest.Event{Name: r.Event.Name, Action: r.Event.Action},
		Unit: r.Unit, Hook: r.Event.String(), Leader: r.Leader, Start: r.Start, ExitCode: r.ExitCode,
		Duration: r.Duration.Nanoseconds(), PeakRSS: r.PeakRSS, Calls: []string{}, Writes: []string{},
	}
	if r.Err != nil {
		record.Error = r.Err.Error()
	}
	for _, call := range r.Calls {
		record.Calls = append(record.Calls, call.Tool)
	}
	for _, write := range r.Writes {
		record.Writes = append(record.Writes, write.String())
	}
	return record
}

// history remembers the hooks that ran, in the order in which they ended.
type history struct {
	mu      sync.Mutex
	records []hookRecord
	total   int
}

func (h *history) add(r jujutest.Record) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.records) == 2*maxHistory {
		h.records = slices.Delete(h.records, 0, maxHistory)
	}
	h.records = append(h.records, newHookRecord(r))
	h.total++
}

// count returns how many hooks have ever ended.
func (h *history) count() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.total
}

// of returns the records of a unit or an application, or with "" of the model.
func (h *history) of(model, name string) []hookRecord {
	h.mu.Lock()
	defer h.mu.Unlock()
	records := []hookRecord{}
	for _, r := range h.records {
		if r.model == model && (name == "" || r.Unit == name || applicationOf(r.Unit) == name) {
			records = append(records, r)
		}
	}
	return records
}

func (h *history) forget(model string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.records = slices.DeleteFunc(h.records, func(r hookRecord) bool { return r.model == model })
}

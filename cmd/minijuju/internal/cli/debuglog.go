package cli

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// severity ranks a log level. It is -1 for an unknown one.
func severity(level string) int {
	level = strings.ToUpper(strings.TrimSpace(level))
	if level == "WARN" {
		level = "WARNING"
	}
	return slices.Index([]string{"TRACE", "DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"}, level)
}

// logLevels is the model's logging-config: the least severity shown, by module.
type logLevels map[string]int

func parseLogLevels(text string) (logLevels, error) {
	levels := logLevels{"<root>": severity("WARNING")}
	for entry := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(";:\n", r) }) {
		module, level, ok := strings.Cut(entry, "=")
		if !ok {
			module, level = "<root>", entry
		}
		if strings.TrimSpace(entry) == "" {
			continue
		}
		if severity(level) < 0 {
			return nil, fmt.Errorf(`unknown severity level %q: write it as "<root>=INFO;unit=DEBUG"`, level)
		}
		levels[strings.TrimSpace(module)] = severity(level)
	}
	return levels, nil
}

// least returns the level of the module or of its nearest parent.
func (l logLevels) least(module string) int {
	for {
		if level, ok := l[module]; ok {
			return level
		}
		dot := strings.LastIndexByte(module, '.')
		if dot < 0 {
			return l["<root>"]
		}
		module = module[:dot]
	}
}

// logFilter chooses the entries to show.
type logFilter struct {
	include, exclude []string
	level            string
	configured       logLevels
}

func (f *logFilter) hides(entry jujutest.LogEntry) bool {
	among := func(patterns []string) bool {
		return matchesAny(patterns, entry.Unit) || matchesAny(patterns, applicationOf(entry.Unit)) || matchesAny(patterns, unitTag(entry.Unit))
	}
	return severity(entry.Level) < max(severity(f.level), f.configured.least(entry.Module)) ||
		len(f.include) > 0 && !among(f.include) || among(f.exclude)
}

func debugLog(f *pflag.FlagSet) runFunc {
	var filter logFilter
	f.StringArrayVarP(&filter.include, "include", "i", nil, "Show only this `APP` or unit")
	f.StringArrayVarP(&filter.exclude, "exclude", "x", nil, "Leave out this `APP` or unit")
	f.StringVarP(&filter.level, "level", "l", "TRACE", "The least `LEVEL` to show, of those that logging-config allows")
	lines := f.UintP("lines", "n", 10, "Show this many recent lines, then follow")
	limit := f.Uint("limit", 0, "Show this many recent lines, then exit")
	replay := f.Bool("replay", false, "Start from the beginning")
	tail := f.Bool("tail", false, "Follow the log (the default on a terminal)")
	noTail := f.Bool("no-tail", false, "Exit at the end of the log")
	return inModel(func(s *session, m *model, args []string) (err error) {
		if err := expectArgs(args); err != nil {
			return err
		}
		for _, pair := range [][2]string{{"tail", "no-tail"}, {"no-tail", "lines"}, {"tail", "limit"}, {"limit", "lines"}, {"replay", "lines"}} {
			if f.Changed(pair[0]) && f.Changed(pair[1]) {
				return usagef("setting --%s and --%s not valid", pair[0], pair[1])
			}
		}
		if severity(filter.level) < 0 {
			return usagef("level value %q is not one of TRACE, DEBUG, INFO, WARNING, ERROR", filter.level)
		}
		if filter.configured, err = parseLogLevels(m.currentSettings().withDefaults()[loggingKey]); err != nil {
			return err
		}
		follow := *tail || f.Changed("lines") || s.Terminal && !*noTail && !f.Changed("limit")
		backlog := func(entries []jujutest.LogEntry) []jujutest.LogEntry {
			switch {
			case *replay && *limit > 0:
				return entries[:min(uint(len(entries)), *limit)]
			case *limit > 0:
				return latest(entries, *limit)
			case *replay || f.Changed("limit"):
				return entries
			}
			return latest(entries, *lines)
		}
		seen, first := 0, true
		return poll(s.ctx, func() (bool, error) {
			entries := m.Log(seen)
			if len(entries) > 0 {
				seen = entries[len(entries)-1].Number
			}
			entries = slices.DeleteFunc(entries, filter.hides)
			if first {
				entries, first = backlog(entries), false
			}
			w := bufio.NewWriter(s.Stdout)
			for _, e := range entries {
				fmt.Fprintf(w, "%s: %s %s %s %s\n", unitTag(e.Unit), e.Time.Format(time.TimeOnly), e.Level, e.Module, e.Message)
			}
			return !follow, w.Flush()
		})
	})
}

package cli

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// statusEntry is one line of show-status-log.
type statusEntry struct {
	Status  string    `json:"status" yaml:"status"`
	Message string    `json:"message,omitempty" yaml:"message,omitempty"`
	Since   time.Time `json:"since" yaml:"since"`
	Type    string    `json:"type" yaml:"type"`
}

func showStatusLog(f *pflag.FlagSet) runFunc {
	out := formatOption(f, "tabular", "json", "yaml")
	kind := &choice{value: "unit", allowed: []string{"unit", "workload", "juju-unit", "application"}}
	f.Var(kind, "type", "Whose statuses to show; unit is workload and juju-unit together")
	last := f.UintP("lines", "n", 20, "Show this many of the latest")
	utc := f.Bool("utc", false, "Show times in UTC")
	return inModel(func(s *session, m *model, args []string) error {
		if err := expectArgs(args, "entity name"); err != nil {
			return err
		}
		entries, err := s.controller.statusLog(m, kind.value, args[0])
		if err != nil {
			return err
		}
		if *last > 0 {
			entries = latest(entries, *last)
		}
		rows := table{{"Time", "Type", "Status", "Message"}}
		for i := range entries {
			e := &entries[i]
			if *utc {
				e.Since = e.Since.UTC()
			}
			rows.add(e.Since.Format(timeFormat), e.Type, e.Status, e.Message)
		}
		return out.write(s.Stdout, entries, func(w io.Writer) error { return writeTables(w, rows) })
	})
}

func (c *controller) statusLog(m *model, kind, name string) ([]statusEntry, error) {
	entries := []statusEntry{}
	add := func(kind string, changes []jujutest.StatusChange) {
		for _, change := range changes {
			entries = append(entries, statusEntry{change.Status.Name, change.Status.Message, change.Since, kind})
		}
	}
	if kind == "application" {
		app, err := m.Application(name)
		if err != nil {
			return nil, err
		}
		add(kind, app.StatusLog())
		return entries, nil
	}
	units, err := m.units([]string{name})
	if err != nil {
		return nil, err
	}
	if kind != "juju-unit" {
		add("workload", units[0].StatusLog())
	}
	if kind != "workload" {
		add("juju-unit", agentLog(c.history.of(m.Name(), name), units[0].Info()))
	}
	slices.SortStableFunc(entries, func(a, b statusEntry) int { return a.Since.Compare(b.Since) })
	return entries, nil
}

// agentLog tells what an agent ran and what failed, and then its present status.
func agentLog(records []hookRecord, now jujutest.UnitInfo) []jujutest.StatusChange {
	var log []jujutest.StatusChange
	add := func(status jujutest.Status, since time.Time) {
		if len(log) == 0 || log[len(log)-1].Status != status {
			log = append(log, jujutest.StatusChange{Status: status, Since: since})
		}
	}
	for _, r := range records {
		if r.event.Name == "" {
			add(jujutest.Status{Name: "executing", Message: "running action " + cmp.Or(r.event.Action, "juju-exec")}, r.Start)
			continue
		}
		add(jujutest.Status{Name: "executing", Message: "running " + r.event.Name + " hook"}, r.Start)
		if r.Error != "" {
			add(jujutest.Status{Name: "error", Message: "hook failed: " + strconv.Quote(r.event.Name)}, r.Start.Add(time.Duration(r.Duration)))
		}
	}
	add(now.Agent, now.AgentSince)
	return log
}

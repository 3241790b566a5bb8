package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/gateway-tls/gateway-tls/cmd/minijuju/internal/query"
	"github.com/gateway-tls/gateway-tls/internal/charmcheck"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// awaitable is a kind of entity that wait-for can wait for.
type awaitable struct {
	kind, defaultQuery string
	validName          func(string) bool
	example            query.Scope
	// observe returns the entity's fields, and its status in words.
	observe func(m *model, name string) (query.Scope, string, error)
}

func waitCommands() []command {
	application := awaitable{
		kind: "application", defaultQuery: `life=="alive" && status=="active"`, validName: charmcheck.ValidName,
		example: applicationScope(jujutest.ApplicationInfo{Units: []jujutest.UnitInfo{{}}}),
		observe: func(m *model, name string) (query.Scope, string, error) {
			app, err := m.Application(name)
			if err != nil {
				return nil, "", err
			}
			info := app.Info()
			return applicationScope(info), applicationState(info).String(), nil
		},
	}
	unit := awaitable{
		kind: "unit", defaultQuery: `life=="alive" && workload-status=="active"`, validName: isUnitNumber,
		example: unitScope(jujutest.UnitInfo{}),
		observe: func(m *model, name string) (query.Scope, string, error) {
			u, err := m.Unit(name)
			if err != nil {
				return nil, "", err
			}
			info := u.Info()
			return unitScope(info), describeUnit(info).Workload.String(), nil
		},
	}
	return []command{
		{name: "wait-for application", args: "APP", purpose: "Wait for an application to reach a state.", define: application.waitFor},
		{name: "wait-for unit", args: "UNIT", purpose: "Wait for a unit to reach a state.", define: unit.waitFor},
	}
}

func (a awaitable) waitFor(f *pflag.FlagSet) runFunc {
	text := f.String("query", a.defaultQuery, "The goal")
	timeout := f.Duration("timeout", 10*time.Minute, "How long to wait")
	summary := f.Bool("summary", true, "Say what state was reached")
	return inModel(func(s *session, m *model, args []string) error {
		if err := expectArgs(args, a.kind+" name"); err != nil {
			return err
		}
		name := args[0]
		if !a.validName(name) {
			return usagef("%q is not a valid %s name", name, a.kind)
		}
		reached, err := query.Parse(*text, a.example)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(s.ctx, *timeout)
		defer cancel()
		const absent = "not found"
		last := absent
		err = poll(ctx, func() (bool, error) {
			scope, now, err := a.observe(m, name)
			switch {
			case err == nil:
				last = now
				return reached(scope), nil
			case last != absent:
				return false, fmt.Errorf("%s %s removed", a.kind, name)
			}
			return false, nil
		})
		if errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("timed out waiting for %q to reach goal state; it is %s", name, last)
		}
		if err == nil && *summary {
			s.infof("%s %q is %s", a.kind, name, last)
		}
		return err
	})
}

func (s state) String() string { return jujutest.Status{Name: s.Current, Message: s.Message}.String() }

func applicationScope(app jujutest.ApplicationInfo) query.Scope {
	var units query.List
	for _, u := range app.Units {
		units = append(units, unitScope(u))
	}
	return query.Scope{
		"name":             query.String(app.Name),
		"life":             query.String(app.Life),
		"status":           query.String(applicationState(app).Current),
		"workload-version": query.String(app.WorkloadVersion),
		"units":            units,
	}
}

func unitScope(u jujutest.UnitInfo) query.Scope {
	shown := describeUnit(u)
	return query.Scope{
		"name":             query.String(u.Name),
		"application":      query.String(applicationOf(u.Name)),
		"life":             query.String(u.Life),
		"workload-status":  query.String(shown.Workload.Current),
		"workload-message": query.String(shown.Workload.Message),
		"agent-status":     query.String(shown.Agent.Current),
	}
}

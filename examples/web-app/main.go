// The web-app charm runs a web application on a PostgreSQL database, with health
// checks, metrics, a dashboard and forwarded logs.
package main

import (
	"context"
	_ "embed"
	"errors"
	"net/netip"
	"strings"
	"time"

	"github.com/gateway-tls/gateway-tls/lib/database"
	"github.com/gateway-tls/gateway-tls/lib/grafana"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/loki"
	"github.com/gateway-tls/gateway-tls/lib/prometheus"
	"github.com/gateway-tls/gateway-tls/lib/workload"
)

// program is the application in the container's image.
const program = "sample-server"

var container = workload.Container{Name: "app"}

//go:embed dashboard.json
var dashboard []byte

type config struct {
	Listen   string `json:"listen"`
	Greeting string `json:"greeting"`
}

func main() { juju.Main(charm) }

// charm runs for every event. An action comes last, so it finds the container current.
func charm(ctx context.Context, h *juju.Hook) error {
	err := reconcile(ctx, h)
	if action := h.Event.Action; action != nil && action.Name == "check-database" {
		return errors.Join(err, checkDatabase(ctx, h, action))
	}
	return err
}

// reconcile brings the unit in line with its options and relations.
func reconcile(ctx context.Context, h *juju.Hook) error {
	db, err := database.Requirer{Endpoint: "database"}.Ask(ctx, h, database.Request{})
	if err != nil {
		return err
	}
	var c config
	if err := h.Config(ctx, &c); err != nil {
		return err
	}
	listen, err := netip.ParseAddrPort(strings.TrimSpace(c.Listen))
	if err != nil || listen.Port() == 0 {
		return juju.Blocked("set listen to an IP address and a port, such as 0.0.0.0:8080")
	}
	h.Report(db.Status, juju.Active("serving on %s", listen))

	spec, port := server(listen, c.Greeting, db), int(listen.Port())
	spec.LogTargets, err = loki.Requirer{Endpoint: "logging"}.Targets(ctx, h)
	if err != nil {
		return err
	}

	// Each of the remaining steps runs, whatever became of the others.
	_, err = container.Ensure(ctx, h, spec)
	return errors.Join(err,
		h.SetPorts(ctx, juju.Port{Number: port}),
		prometheus.Provider{Endpoint: "metrics-endpoint"}.Publish(ctx, h, prometheus.Spec{Jobs: []prometheus.Job{{Port: port}}}),
		grafana.Provider{Endpoint: "grafana-dashboard"}.Publish(ctx, h, grafana.Dashboard{Name: "visits", JSON: dashboard}),
	)
}

// server describes the whole container. Without a database the service is
// stopped, and so it has no checks, which could only fail.
func server(listen netip.AddrPort, greeting string, db database.Connection) workload.Spec {
	web := workload.Service{
		Command: []string{program, "serve"},
		Environment: map[string]string{
			"LISTEN": listen.String(), "GREETING": strings.TrimSpace(greeting), "DATABASE_URL": db.URL("postgresql"),
		},
		Stopped: !db.Ready(),
	}
	var checks map[string]workload.Check
	if db.Ready() {
		web.OnCheckFailure = map[string]workload.Action{"alive": workload.Restart}
		checks = map[string]workload.Check{
			"alive": {URL: "http://" + listen.String() + "/alive", Level: workload.LevelAlive},
			"ready": {URL: "http://" + listen.String() + "/ready", Level: workload.LevelReady, Period: 3 * time.Second},
		}
	}
	return workload.Spec{Services: map[string]workload.Service{"web": web}, Checks: checks}
}

// checkDatabase tries the database from inside the container, with the service's environment.
func checkDatabase(ctx context.Context, h *juju.Hook, action *juju.Action) error {
	out, err := container.Exec(ctx, h, workload.Command{Args: []string{program, "check-database"}, Service: "web"})
	if err != nil {
		return action.Fail(ctx, "%v", err) // Returning err would also make it the unit's status.
	}
	return action.SetResults(ctx, map[string]string{"report": strings.TrimSpace(out.Stdout)})
}

package main

import (
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/workload"
)

var configChanged = jujutest.Hook("config-changed")

// related returns a leader whose container is up and whose relations have all answered.
func related() jujutest.State {
	credentials := jujutest.SecretURI("credentials")
	return jujutest.State{
		Leader: true,
		Containers: []jujutest.ContainerState{{
			Name: "app", Programs: []string{program},
			Execs: []jujutest.ExecScript{{Args: []string{program, "check-database"}, Stdout: "all is well\n"}},
		}},
		Relations: []jujutest.RelationState{
			{ID: 1, Endpoint: "database", RemoteAppData: juju.Databag{"database": "shop", "endpoints": "db.example:5432", "secret-user": credentials}},
			{ID: 2, Endpoint: "logging", RemoteUnits: map[int]juju.Databag{0: {"endpoint": `{"url": "http://loki.example/push"}`}}},
			{ID: 3, Endpoint: "metrics-endpoint"},
			{ID: 4, Endpoint: "grafana-dashboard"},
		},
		Secrets: []jujutest.SecretState{{URI: credentials, Content: jujutest.SecretContent{"username": "user", "password": "first"}}},
	}
}

func load(t *testing.T) *jujutest.Charm {
	t.Helper()
	loaded, err := jujutest.NewCharm(os.DirFS("."), charm)
	require.NoError(t, err)
	return loaded
}

func run(t *testing.T, in jujutest.State, event jujutest.Event) jujutest.Outcome {
	t.Helper()
	out, err := load(t).Run(t.Context(), in, event)
	require.NoError(t, err)
	return out
}

func TestItServesAndIsMonitored(t *testing.T) {
	t.Parallel()
	in := related()
	in.Config = jujutest.Config{"listen": " 0.0.0.0:9000\n"}
	out := run(t, in, configChanged)

	assert.Equal(t, "active: serving on 0.0.0.0:9000", out.Status.String())
	assert.Equal(t, []string{"9000/tcp"}, out.Ports)
	app := out.Container("app")
	assert.Equal(t, workload.ServiceActive, app.Services["web"])
	assert.Equal(t, "postgresql://user:first@db.example:5432/shop", app.Plan.Services["web"].Environment["DATABASE_URL"])
	assert.Equal(t, "http://0.0.0.0:9000/ready", app.Plan.Checks["ready"].HTTP.URL)
	assert.Equal(t, "http://loki.example/push", app.Plan.LogTargets["charm-remote/0"].Location)
	assert.Contains(t, out.Relation("metrics-endpoint").AppData["scrape_jobs"], "*:9000")
	assert.Contains(t, out.Relation("grafana-dashboard").AppData["dashboards"], "visits")
}

func TestOnlyAChangeRestartsTheServer(t *testing.T) {
	t.Parallel()
	out := run(t, run(t, related(), configChanged).State, configChanged)
	assert.Empty(t, out.Container("app").Started)

	out.Secrets[0].Content["password"] = "second"
	out = run(t, out.State, out.Secrets[0].Changed())
	assert.Equal(t, []string{"web"}, out.Container("app").Started)
	assert.Contains(t, out.Container("app").Plan.Services["web"].Environment["DATABASE_URL"], ":second@")
}

func TestLosingTheDatabaseStopsTheServer(t *testing.T) {
	t.Parallel()
	out := run(t, related(), configChanged)
	out = run(t, out.State, out.Relation("database").Broken())
	assert.Equal(t, "blocked: no database; integrate web-app:database with one", out.Status.String())
	assert.Equal(t, workload.ServiceInactive, out.Container("app").Services["web"])
	assert.Equal(t, workload.CheckInactive, out.Container("app").Checks["alive"])
	assert.Empty(t, out.Container("app").Plan.Services["web"].Environment["DATABASE_URL"])
}

func TestTroubleShowsInTheStatusAndStopsNothing(t *testing.T) {
	t.Parallel()
	for want, spoil := range map[string]func(*jujutest.State){
		"^blocked: set listen to":           func(s *jujutest.State) { s.Config = jujutest.Config{"listen": "8080"} },
		"^blocked: cannot use the database": func(s *jujutest.State) { s.Relations[0].RemoteAppData["endpoints"] = "nowhere" },
		"^blocked: cannot send logs":        func(s *jujutest.State) { s.Relations[1].RemoteUnits[0]["endpoint"] = "{}" },
		"^waiting: .* check ready":          func(s *jujutest.State) { s.Container("app").Checks["ready"] = workload.CheckDown },
	} {
		in := run(t, related(), configChanged).State
		spoil(&in)
		out := run(t, in, configChanged)
		assert.Regexp(t, want, out.Status.String())
		assert.Equal(t, workload.ServiceActive, out.Container("app").Services["web"], want)
	}
}

func TestAFailedReadChangesNothingInTheContainer(t *testing.T) {
	t.Parallel()
	settled := run(t, run(t, related(), configChanged).State, configChanged)
	for i, call := range settled.Record.Calls {
		if slices.Contains([]string{"config-get", "secret-get", "relation-ids", "relation-list", "relation-get"}, call.Tool) {
			out, err := load(t).Run(t.Context(), settled.State, configChanged, jujutest.FailCallAt(i+1, "the controller is away"))
			require.NoError(t, err)
			assert.Equal(t, settled.Container("app"), out.Container("app"), call)
		}
	}
}

func TestTheActionReportsWhatTheApplicationSays(t *testing.T) {
	t.Parallel()
	in, action := related(), jujutest.Action("check-database", nil)
	assert.Equal(t, "all is well", run(t, in, action).Record.Results["report"])

	in.Containers[0].Execs = []jujutest.ExecScript{{Args: []string{program}, Stderr: "connection refused\n", ExitCode: 1}}
	out, err := load(t).Run(t.Context(), in, action)
	assert.ErrorIs(t, err, jujutest.ErrFailed)
	assert.Contains(t, out.Record.Failure, "connection refused")
	assert.Regexp(t, "^active", out.Status.String())
}

func TestItSettlesAndSurvivesLosingAnyRelation(t *testing.T) {
	t.Parallel()
	for _, leader := range []bool{true, false} {
		in := related()
		in.Leader = leader
		assert.NoError(t, load(t).Check(t.Context(), in))
	}
}

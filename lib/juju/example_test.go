package juju_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// A charm's main is juju.Main(charm). Here package jujutest runs it instead.
func Example() {
	charm := func(ctx context.Context, h *juju.Hook) error {
		var config struct {
			Title string `json:"title"`
			Port  int    `json:"port"`
		}
		if err := h.Config(ctx, &config); err != nil {
			return err
		}
		if config.Port == 0 {
			return juju.Blocked("set the port option")
		}
		h.Report(juju.Active("serving %s", config.Title))
		return h.SetPorts(ctx, juju.Port{Number: config.Port})
	}

	for _, config := range []jujutest.Config{nil, {"port": 8080}} {
		out := must(blog(charm).Run(context.Background(), jujutest.State{Config: config}, jujutest.Hook("config-changed")))
		fmt.Println(out.Status, out.Ports)
	}
	// Output:
	// blocked: set the port option []
	// active: serving Untitled [8080/tcp]
}

func ExampleHook_Relations() {
	charm := func(ctx context.Context, h *juju.Hook) error {
		relations, err := h.Relations(ctx, "db")
		if err != nil {
			return err
		}
		if len(relations) == 0 {
			return juju.Blocked("relate a database")
		}
		data, err := relations[0].RemoteAppData(ctx)
		if err != nil {
			return err
		}
		h.Report(juju.Active("using %s", data["host"]))
		return relations[0].SetUnitData(ctx, juju.Databag{"database": "blog"})
	}

	db := jujutest.RelationState{Endpoint: "db", RemoteAppData: juju.Databag{"host": "10.0.0.7"}}
	out := must(blog(charm).Run(context.Background(), jujutest.State{Relations: []jujutest.RelationState{db}}, db.Changed()))
	fmt.Println(out.Status, out.Relation("db").UnitData)
	fmt.Println(must(blog(charm).Run(context.Background(), out.State, db.Broken())).Status)
	// Output:
	// active: using 10.0.0.7 map[database:blog]
	// blocked: relate a database
}

func ExampleDatabag_Decode() {
	var server struct {
		Hosts []string `json:"hosts"`
		Port  int      `json:"port"`
	}
	err := juju.Databag{"hosts": `["a", "b"]`, "port": "5432"}.Decode(&server)
	fmt.Println(server, err)
	fmt.Println(juju.EncodeDatabag(server))
	// Output:
	// {[a b] 5432} <nil>
	// map[hosts:["a","b"] port:5432] <nil>
}

func ExampleHook_AddSecret() {
	charm := func(ctx context.Context, h *juju.Hook) error {
		if leader, err := h.IsLeader(ctx); err != nil || !leader {
			return err
		}
		const label = juju.SecretLabel("admin")
		_, err := h.Secret(ctx, label)
		if errors.Is(err, errors.NotFound) { // no other error means that it is absent
			_, err = h.AddSecret(ctx, juju.AppOwned, juju.SecretMetadata{Label: label}, juju.SecretContent{"password": rand.Text()})
		}
		return err
	}

	state := jujutest.State{Leader: true}
	for range 2 {
		out := must(blog(charm).Run(context.Background(), state, jujutest.Hook("leader-elected")))
		fmt.Println(out.Record.Writes)
		state = out.State
	}
	// Output:
	// [secret created admin]
	// []
}

func ExampleHook_WakeAt() {
	charm := func(_ context.Context, h *juju.Hook) error {
		if h.Event.Kind == juju.Alarm {
			fmt.Println("woken at", h.Now().Format(time.TimeOnly))
		}
		h.WakeAt(h.Now().Truncate(time.Hour).Add(time.Hour))
		return nil
	}

	controller := must(jujutest.NewController(jujutest.Options{Start: noon}))
	defer controller.Close()
	must(must(controller.AddModel("dev", jujutest.ModelConfig{})).Deploy(blog(charm), jujutest.DeployOptions{}))
	must(controller.RunFor(context.Background(), 150*time.Minute))
	// Output:
	// woken at 13:00:01
	// woken at 14:00:01
}

func ExampleHook_SaveState() {
	charm := func(ctx context.Context, h *juju.Hook) error {
		var installed time.Time
		found, err := h.LoadState(ctx, "installed", &installed)
		if err != nil || found {
			return err
		}
		return h.SaveState(ctx, "installed", h.Now())
	}

	out := must(blog(charm).Run(context.Background(), jujutest.State{Now: noon}, jujutest.Hook("start")))
	fmt.Println(out.UnitState)
	// Output: map[installed:"2030-01-01T12:00:00Z"]
}

func ExampleAction() {
	charm := func(ctx context.Context, h *juju.Hook) error {
		action := h.Event.Action
		if action == nil || action.Name != "publish" {
			return nil
		}
		var params struct {
			Slug string `json:"slug"`
		}
		if err := action.Params(ctx, &params); err != nil {
			return err
		}
		return action.SetResults(ctx, map[string]string{"url": "/posts/" + params.Slug})
	}

	out := must(blog(charm).Run(context.Background(), jujutest.State{}, jujutest.Action("publish", map[string]any{"slug": "hello"})))
	fmt.Println(out.Record.Results["url"])
	// Output: /posts/hello
}

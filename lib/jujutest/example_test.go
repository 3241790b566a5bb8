package jujutest_test

import (
	"context"
	"fmt"
	"time"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// blog asks for a database, and is active once it has been given a host.
func blog(ctx context.Context, h *juju.Hook) error {
	relations, err := h.Relations(ctx, "db")
	if err != nil {
		return err
	}
	if len(relations) == 0 {
		return juju.Blocked("relate a database")
	}
	if err := relations[0].SetUnitData(ctx, juju.Databag{"database": "blog"}); err != nil {
		return err
	}
	data, err := relations[0].RemoteAppData(ctx)
	if err != nil {
		return err
	}
	if data["host"] == "" {
		return juju.Waiting("no host yet")
	}
	return juju.Active("using %s", data["host"])
}

// A charm's own tests would read its files with os.DirFS(".").
const blogFiles = `
name: blog
requires:
  db: postgres
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ExampleCharm_Run() {
	ctx := context.Background()
	charm := must(jujutest.NewCharm(jujutest.Inline(blogFiles), blog))
	db := jujutest.RelationState{Endpoint: "db", RemoteAppData: juju.Databag{"host": "10.0.0.7"}}

	out := must(charm.Run(ctx, jujutest.State{Relations: []jujutest.RelationState{db}}, db.Changed()))
	fmt.Println(out.Status, out.Relation("db").UnitData)

	out = must(charm.Run(ctx, out.State, db.Broken()))
	fmt.Println(out.Status)
	// Output:
	// active: using 10.0.0.7 map[database:blog]
	// blocked: relate a database
}

func ExampleFailCall() {
	charm := must(jujutest.NewCharm(jujutest.Inline(blogFiles), blog))

	out := must(charm.Run(context.Background(), jujutest.State{}, jujutest.Hook("update-status"),
		jujutest.FailCall("relation-ids", "connection is shut down")))
	fmt.Println(out.Status.Name)
	// Output: waiting
}

func ExampleCharm_Check() {
	ctx := context.Background()
	state := jujutest.State{Leader: true, Relations: []jujutest.RelationState{{Endpoint: "db"}}}
	counter := func(ctx context.Context, h *juju.Hook) error {
		var runs int
		if _, err := h.LoadState(ctx, "runs", &runs); err != nil {
			return err
		}
		return h.SaveState(ctx, "runs", runs+1)
	}

	fmt.Println(must(jujutest.NewCharm(jujutest.Inline(blogFiles), blog)).Check(ctx, state))
	fmt.Println(must(jujutest.NewCharm(jujutest.Inline(blogFiles), counter)).Check(ctx, state))
	// Output:
	// <nil>
	// upgrade-charm is not idempotent: run again, it wrote [unit state]
}

func ExampleController() {
	ctx := context.Background()
	c := must(jujutest.NewController(jujutest.Options{}))
	defer c.Close()
	model := must(c.AddModel("dev", jujutest.ModelConfig{}))

	// The database has no code: the test plays it.
	postgres := must(jujutest.NewCharm(jujutest.Inline("{name: postgres, provides: {db: postgres}}"), nil))
	db := must(model.Deploy(postgres, jujutest.DeployOptions{}))
	app := must(model.Deploy(must(jujutest.NewCharm(jujutest.Inline(blogFiles), blog)), jujutest.DeployOptions{}))
	relation := must(model.Integrate("blog", "postgres"))
	must(c.Settle(ctx))
	fmt.Println(app.Info().Status)

	if err := relation.SetAppData(db, juju.Databag{"host": "10.0.0.7"}); err != nil {
		panic(err)
	}
	must(c.RunFor(ctx, time.Hour))
	fmt.Println(app.Info().Status)

	if err := relation.Remove(); err != nil {
		panic(err)
	}
	for _, hook := range must(c.Settle(ctx)) {
		if hook.Unit == "blog/0" {
			fmt.Println(hook.Event)
		}
	}
	fmt.Println(app.Info().Status)
	// Output:
	// waiting: no host yet
	// active: using 10.0.0.7
	// db-relation-departed
	// db-relation-broken
	// blocked: relate a database
}

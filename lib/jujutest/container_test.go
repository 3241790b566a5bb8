package jujutest_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/workload"
)

// How closely the imitation follows the real Pebble is tested in package workload.

var webContainer = workload.Container{Name: "web"}

func sidecar(t *testing.T, code juju.Charm) *jujutest.Charm {
	t.Helper()
	charm, err := jujutest.NewCharm(jujutest.Inline(`
name: app
containers: {web: {}}
storage: {data: {type: filesystem, multiple: {range: 1-2}}}
provides: {site: http}
extra-bindings: {admin: null}
`), code)
	require.NoError(t, err)
	return charm
}

func ensuring(spec workload.Spec) juju.Charm {
	return func(ctx context.Context, h *juju.Hook) error {
		_, err := webContainer.Ensure(ctx, h, spec)
		return err
	}
}

func serving(command ...string) juju.Charm {
	return ensuring(workload.Spec{Services: map[string]workload.Service{"web": {Command: command}}})
}

func withImage(programs ...string) jujutest.State {
	return jujutest.State{Containers: []jujutest.ContainerState{{Name: "web", Programs: programs}}}
}

func TestAContainerShowsWhatTheLastHookDidAndLeavesItsInputAlone(t *testing.T) {
	t.Parallel()
	command := workload.Command{Args: []string{"psql", "-q"}, Service: "web", Stdin: []byte("select 1")}
	charm := sidecar(t, func(ctx context.Context, h *juju.Hook) error {
		outcome, err := webContainer.Ensure(ctx, h, workload.Spec{
			Services: map[string]workload.Service{"web": {Command: []string{"/opt/my app/run"}}},
			Files:    map[string]workload.File{"/opt/my app/run": {Content: []byte("#!/bin/sh"), Mode: 0o755, User: "web"}},
		})
		if outcome != workload.Changed {
			return err
		}
		if _, err := webContainer.Exec(ctx, h, command); err != nil {
			return err
		}
		return webContainer.Signal(ctx, h, "web", "SIGHUP")
	})
	web := jujutest.ContainerState{Name: "web", Files: map[string]jujutest.FileState{}, Execs: []jujutest.ExecScript{{Args: []string{"psql"}}}}
	first, err := charm.Run(t.Context(), jujutest.State{Containers: []jujutest.ContainerState{web}}, web.Ready())
	require.NoError(t, err)
	got := first.Container("web")
	assert.Equal(t, map[string]jujutest.FileState{"/opt/my app/run": {Content: "#!/bin/sh", Mode: 0o755, User: "web"}}, got.Files)
	assert.Equal(t, []string{"web"}, got.Started)
	assert.Equal(t, []workload.Command{command}, got.Ran)
	assert.Equal(t, map[string][]string{"web": {"SIGHUP"}}, got.Signals)
	assert.Empty(t, web.Files)

	for _, event := range []jujutest.Event{web.Noticed("example.com/a"), web.CheckFailed("up"), web.CheckRecovered("up")} {
		next, err := charm.Run(t.Context(), first.State, event)
		require.NoError(t, err)
		got.Started, got.Ran, got.Signals = nil, nil, nil
		assert.Equal(t, got, next.Container("web"))
	}
}

func TestAnOutcomeHasAStateForAllThatIsInThePlan(t *testing.T) {
	t.Parallel()
	spec := workload.Spec{
		Services: map[string]workload.Service{"web": {Command: []string{"web"}, Stopped: true}},
		Checks:   map[string]workload.Check{"kept": {Port: 80}, "dropped": {Port: 81}},
	}
	out, err := sidecar(t, ensuring(spec)).Run(t.Context(), withImage("web"), jujutest.Hook("start"))
	require.NoError(t, err)
	delete(spec.Checks, "dropped")
	out, err = sidecar(t, ensuring(spec)).Run(t.Context(), out.State, jujutest.Hook("start"))
	require.NoError(t, err)
	assert.Equal(t, map[string]workload.ServiceStatus{"web": workload.ServiceInactive}, out.Container("web").Services)
	assert.Equal(t, map[string]workload.CheckStatus{"kept": workload.CheckUp, "dropped": workload.CheckInactive}, out.Container("web").Checks)

	out.Container("web").Checks["kept"] = "failing"
	_, err = sidecar(t, nil).Run(t.Context(), out.State, jujutest.Hook("start"))
	assert.ErrorContains(t, err, `check "kept" has the state "failing": use one of [up down inactive]`)
}

func TestAServiceThatCrashesIsInBackOff(t *testing.T) {
	t.Parallel()
	in := withImage("/bin/web")
	in.Containers[0].Crashing = []string{"web"}
	out, err := sidecar(t, serving("web")).Run(t.Context(), in, jujutest.Hook("start"))
	require.NoError(t, err)
	assert.Regexp(t, "^blocked: .*exited quickly", out.Status.String())
	assert.Equal(t, workload.ServiceBackoff, out.Container("web").Services["web"])
}

func TestCheckFindsMistakesInAContainer(t *testing.T) {
	t.Parallel()
	for want, code := range map[string]juju.Charm{
		`service web in container web runs "/bin/wbe"`: serving("/bin/wbe", "--port", "80"),
		`check up in container web runs "curl"`: ensuring(workload.Spec{
			Checks: map[string]workload.Check{"up": {Exec: &workload.Command{Args: []string{"curl"}}}},
		}),
		`the charm runs "migrate" in container web`: func(ctx context.Context, h *juju.Hook) error {
			_, err := webContainer.Exec(ctx, h, workload.Command{Args: []string{"migrate"}})
			return err
		},
		"run again, it restarted web in container web": func(ctx context.Context, h *juju.Hook) error {
			if err := serving("web")(ctx, h); err != nil {
				return err
			}
			return webContainer.Restart(ctx, h, "web")
		},
		"when no container is up": func(ctx context.Context, h *juju.Hook) error {
			if _, err := webContainer.Services(ctx, h); err != nil {
				return errors.New("no Pebble")
			}
			return nil
		},
	} {
		assert.ErrorContains(t, sidecar(t, code).Check(t.Context(), withImage("/bin/web")), want)
	}
	assert.NoError(t, sidecar(t, serving("/bin/web")).Check(t.Context(), withImage("/bin/web")))
	assert.NoError(t, sidecar(t, serving("anything")).Check(t.Context(), jujutest.State{}), "nothing is known of this image")
}

func TestEachPodOfAModelGetsItsOwnContainer(t *testing.T) {
	t.Parallel()
	controller, err := jujutest.NewController(jujutest.Options{StartPod: jujutest.FakePebble(withImage("/bin/web").Containers...)})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, controller.Close()) })
	model, err := controller.AddModel("test", jujutest.ModelConfig{})
	require.NoError(t, err)
	starts := 0
	app, err := model.Deploy(sidecar(t, func(ctx context.Context, h *juju.Hook) error {
		outcome, err := webContainer.Ensure(ctx, h, workload.Spec{Services: map[string]workload.Service{"web": {Command: []string{"web"}}}})
		if outcome == workload.Changed {
			starts++
		}
		return err
	}), jujutest.DeployOptions{})
	require.NoError(t, err)
	for want := 1; want <= 2; want++ {
		_, err = controller.Settle(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, starts)
		app.Leader().ReplacePod()
	}
}

func TestStorageIsAttachedAddedAndDetached(t *testing.T) {
	t.Parallel()
	charm := sidecar(t, func(ctx context.Context, h *juju.Hook) error {
		if h.Event.Kind != juju.StorageAttached {
			return nil
		}
		instances, err := h.Storage(ctx, "data")
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(instances[0].Location, "id"), []byte(instances[0].ID), 0o600); err != nil {
			return err
		}
		return h.AddStorage(ctx, "data", 1)
	})
	data := jujutest.StorageState{Name: "data", Index: 4, Location: t.TempDir()}
	out, err := charm.Run(t.Context(), jujutest.State{Storage: []jujutest.StorageState{data}}, data.Attached())
	require.NoError(t, err)
	written, err := os.ReadFile(filepath.Join(data.Location, "id"))
	require.NoError(t, err)
	assert.Equal(t, "data/4", string(written))
	added := jujutest.StorageState{Name: "data", Index: 5}
	assert.Equal(t, []jujutest.StorageState{data, added}, out.Storage)

	out, err = charm.Run(t.Context(), out.State, data.Detaching())
	require.NoError(t, err)
	assert.Equal(t, []jujutest.StorageState{added}, out.Storage)
}

func TestEachBindingHasItsOwnNetwork(t *testing.T) {
	t.Parallel()
	admin := juju.Network{
		Interfaces:       []juju.NetworkInterface{{Name: "eth1", Addresses: []juju.NetworkAddress{{Value: "192.0.2.7", CIDR: "192.0.2.0/24"}}}},
		IngressAddresses: []string{"admin.example"}, EgressSubnets: []string{"192.0.2.7/32"},
	}
	got := map[string]juju.Network{}
	charm := sidecar(t, func(ctx context.Context, h *juju.Hook) (err error) {
		for _, binding := range []string{"admin", "site"} {
			if got[binding], err = h.Network(ctx, binding); err != nil {
				return err
			}
		}
		return nil
	})
	in := jujutest.State{Networks: map[string]juju.Network{"admin": admin}}
	out, err := charm.Run(t.Context(), in, jujutest.Hook("start"))
	require.NoError(t, err)
	assert.Equal(t, admin, got["admin"])
	assert.Equal(t, []string{"127.0.0.1"}, got["site"].IngressAddresses)
	assert.Equal(t, in.Networks, out.Networks)
}

func TestAPodThatCannotExistIsRefused(t *testing.T) {
	t.Parallel()
	containers := func(all ...jujutest.ContainerState) jujutest.State { return jujutest.State{Containers: all} }
	storage := func(all ...jujutest.StorageState) jujutest.State { return jujutest.State{Storage: all} }
	web, data := jujutest.ContainerState{Name: "web"}, jujutest.StorageState{Name: "data"}
	for want, state := range map[string]jujutest.State{
		"no such container":      containers(jujutest.ContainerState{Name: "db"}),
		"in the state twice":     containers(web, web),
		`service "a" must be in`: containers(jujutest.ContainerState{Name: "web", Services: map[string]workload.ServiceStatus{"a": "active"}}),
		`check "a" must be in`:   containers(jujutest.ContainerState{Name: "web", Checks: map[string]workload.CheckStatus{"a": "up"}}),
		"clean, absolute path":   containers(jujutest.ContainerState{Name: "web", Files: map[string]jujutest.FileState{"etc/a": {}}}),
		"no such storage":        storage(jujutest.StorageState{Name: "logs"}),
		"an Index of its own":    storage(data, data),
		"no more than 2":         storage(data, jujutest.StorageState{Name: "data", Index: 1}, jujutest.StorageState{Name: "data", Index: 2}),
		"no such endpoint":       {Networks: map[string]juju.Network{"public": {}}},
	} {
		_, err := sidecar(t, nil).Run(t.Context(), state, jujutest.Hook("start"))
		assert.ErrorContains(t, err, want)
		assert.ErrorIs(t, err, errors.NotValid, want)
	}
}

package ingress_test

import (
	"cmp"
	"context"
	"encoding/json"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pairtest"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// gateway serves every route at its address, or none if that is empty.
type gateway struct {
	address string
	seen    map[string]ingress.Request // in the last hook, by application
}

func (g *gateway) charm(ctx context.Context, h *juju.Hook) error {
	provider := ingress.Provider{Endpoint: pairtest.Endpoint}
	requests, err := provider.Requests(ctx, h)
	g.seen = map[string]ingress.Request{}
	for _, request := range requests {
		g.seen[request.Relation.RemoteApp] = request
		if g.address == "" {
			err = cmp.Or(err, provider.Withdraw(ctx, h, request))
		} else {
			err = cmp.Or(err, provider.Publish(ctx, h, request, g.address))
		}
	}
	return err
}

// web shows in its status the URL it was given.
func web(options *ingress.Options) juju.Charm {
	return func(ctx context.Context, h *juju.Hook) error {
		answer, err := ingress.Requirer{Endpoint: pairtest.Endpoint}.Ask(ctx, h, *options)
		h.Report(juju.Active("%t %s", answer.Related, cmp.Or(answer.URL, "none")))
		return err
	}
}

func assertStatus(t *testing.T, app *jujutest.Application, want string) {
	t.Helper()
	for _, unit := range app.Units() {
		assert.Equal(t, want, unit.Info().Status.String(), unit.Name())
	}
}

func TestTheURLFollowsTheGateway(t *testing.T) {
	t.Parallel()
	g := &gateway{address: "http://192.0.2.1"}
	m := pairtest.New(t, g.charm)
	link := m.Require("web", web(&ingress.Options{Port: 80}))
	assertStatus(t, link.App, "active: true http://192.0.2.1/m-web")
	assert.Equal(t, `"web-1.web-endpoints.m.svc.cluster.local"`, link.UnitData(link.App.Units()[1])["host"])

	g.address = "https://example.com/"
	m.Refresh()
	assertStatus(t, link.App, "active: true https://example.com/m-web")

	g.address = ""
	m.Refresh()
	assertStatus(t, link.App, "active: true none")

	require.NoError(t, link.Remove())
	m.Settle()
	assertStatus(t, link.App, "active: false none")
	assert.Empty(t, g.seen)
}

func TestARequirerCanChangeForm(t *testing.T) {
	t.Parallel()
	g := &gateway{address: "https://example.com"}
	m := pairtest.New(t, g.charm)
	options := ingress.Options{Port: 80, StripPrefix: true, Scheme: ingress.H2C}
	link := m.Require("web", web(&options))

	options = ingress.Options{Service: "ui", Port: 81, Prefix: "/ui/", StripPrefix: true}
	m.Refresh()
	assert.Equal(t, ingress.Route{
		Form: ingress.KubeflowV2, Service: "ui", Namespace: "m", Port: 81, Scheme: ingress.HTTP, Prefix: "/ui/", Rewrite: "/",
	}, g.seen["web"].Route)
	assert.Equal(t, juju.Databag{"_supported_versions": `["v2", "v1"]`}, link.AppData(m.Provider))

	options = ingress.Options{Port: 82}
	m.Refresh()
	assert.Equal(t, juju.Databag{"model": `"m"`, "name": `"web"`, "port": "82"}, link.AppData(link.App))
	assertStatus(t, link.App, "active: true https://example.com/m-web")
}

func TestVersionsAreAnnouncedUnpromptedButNotToTraefiksLibrary(t *testing.T) {
	t.Parallel()
	g := &gateway{}
	m := pairtest.New(t, g.charm)
	link := m.Require("python", nil)
	assert.Equal(t, ingress.Pending, g.seen["python"].State)
	assert.True(t, json.Valid([]byte(link.AppData(m.Provider)["_supported_versions"])))

	m.Send(link, link.App, map[string]string{"model": `"m"`, "name": `"python"`, "port": "80"})
	assert.Empty(t, link.AppData(m.Provider), "without a URL there must be nothing at all")
}

func TestVersionsWaitForARequirerUnit(t *testing.T) {
	t.Parallel()
	m := pairtest.New(t, (&gateway{}).charm)
	link := m.Require("python", nil)
	require.NoError(t, link.App.Scale(0))
	m.Settle()
	assert.Empty(t, link.AppData(m.Provider))
}

func TestEachRequirerIsAnsweredInItsDialect(t *testing.T) {
	t.Parallel()
	m := pairtest.New(t, (&gateway{address: "https://example.com"}).charm)
	old := m.Require("old", nil)
	m.Send(old, old.App, map[string]string{"model": "far", "name": "old", "host": "old-0", "port": "80"})
	current := m.Require("web", web(&ingress.Options{Port: 80}))

	assert.Equal(t, juju.Databag{"ingress": "url: https://example.com/far-old\n"}, old.AppData(m.Provider))
	assert.Equal(t, juju.Databag{"ingress": `{"url":"https://example.com/m-web"}`}, current.AppData(m.Provider))
}

func TestBadDataLosesItsURLAndStallsNoOther(t *testing.T) {
	t.Parallel()
	g := &gateway{address: "https://example.com"}
	m := pairtest.New(t, g.charm)
	bad := m.Require("bad", nil)
	m.Send(bad, bad.App, map[string]string{"model": `"m"`, "name": `"bad"`, "port": "80"})
	require.NotEmpty(t, bad.AppData(m.Provider))

	m.Send(bad, bad.App, map[string]string{"port": "eighty"})
	good := m.Require("web", web(&ingress.Options{Port: 80}))
	assert.Equal(t, ingress.Invalid, g.seen["bad"].State)
	assert.Empty(t, bad.AppData(m.Provider))
	assertStatus(t, good.App, "active: true https://example.com/m-web")
}

func TestAnUnreadableRelationKeepsItsURLAndStallsNoOther(t *testing.T) {
	t.Parallel()
	for _, owner := range []string{"first", "provider"} {
		g := &gateway{address: "https://example.com"}
		m := pairtest.New(t, g.charm)
		first := m.Require("first", web(&ingress.Options{Port: 80}))
		second := m.Require("second", web(&ingress.Options{Port: 80}))

		g.address = ""
		m.Poke(m.Provider.Leader(), first.Unreadable(owner))
		assert.Equal(t, ingress.Unreadable, g.seen["first"].State)
		assert.ErrorContains(t, g.seen["first"].Err, "connection is shut down")
		assert.Contains(t, first.AppData(m.Provider), "ingress")
		assert.Empty(t, second.AppData(m.Provider))
	}
}

func TestASettledLeaderReadsEachDatabagOnce(t *testing.T) {
	t.Parallel()
	m := pairtest.New(t, (&gateway{address: "https://example.com"}).charm)
	m.Require("first", web(&ingress.Options{Port: 80}))
	before := pairtest.Tools(m.Poke(m.Provider.Leader()))
	m.Require("second", web(&ingress.Options{Port: 80, Prefix: "/a"}))
	after := pairtest.Tools(m.Poke(m.Provider.Leader()))
	assert.LessOrEqual(t, len(after)-len(before), 3, "the application's name and two databags: %v", after)
}

func TestBadOptionsBlockAndLeaveTheRequestStanding(t *testing.T) {
	t.Parallel()
	g := &gateway{address: "https://example.com"}
	m := pairtest.New(t, g.charm)
	options := ingress.Options{Port: 80}
	link := m.Require("web", web(&options))
	options.Port = 70000
	m.Refresh()
	assertStatus(t, link.App, "blocked: cannot ask for ingress: port 70000 must be from 1 to 65535")
	assert.Equal(t, 80, g.seen["web"].Route.Port)
}

func TestABadAnswerBlocksTheRequirer(t *testing.T) {
	t.Parallel()
	m := pairtest.New(t, nil)
	link := m.Require("web", web(&ingress.Options{Port: 80}))
	m.Send(link, m.Provider, map[string]string{"ingress": `{"url": "nowhere"}`})
	assertStatus(t, link.App, `blocked: cannot use ingress from provider: url "nowhere" must start with http:// or https:// and name a host`)

	link = m.Require("kubeflow", web(&ingress.Options{Port: 80, Prefix: "/a"}))
	m.Send(link, m.Provider, map[string]string{"_supported_versions": "- v3\n"})
	assert.Contains(t, link.App.Leader().Info().Status.String(), "blocked: cannot use ingress from provider: no common version")
}

func TestAGatewayAddressNeedsAScheme(t *testing.T) {
	t.Parallel()
	g := &gateway{}
	m := pairtest.New(t, g.charm)
	m.Require("web", web(&ingress.Options{Port: 80}))
	g.address = "example.com"
	_, err := m.Provider.Leader().Fire(t.Context(), jujutest.Hook("update-status"))
	assert.ErrorIs(t, err, errors.NotValid)
}

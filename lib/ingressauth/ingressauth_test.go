package ingressauth_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pairtest"
	"github.com/gateway-tls/gateway-tls/lib/ingressauth"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

func gateway(seen *[]ingressauth.Request) juju.Charm {
	return func(ctx context.Context, h *juju.Hook) (err error) {
		*seen, err = ingressauth.Provider{Endpoint: pairtest.Endpoint}.Requests(ctx, h)
		return err
	}
}

func gatekeeper(service *ingressauth.Service) juju.Charm {
	return func(ctx context.Context, h *juju.Hook) error {
		return ingressauth.Requirer{Endpoint: pairtest.Endpoint}.Ask(ctx, h, *service)
	}
}

func TestTheServiceReachesTheGateway(t *testing.T) {
	t.Parallel()
	var seen []ingressauth.Request
	m := pairtest.New(t, gateway(&seen))
	service := ingressauth.Service{Port: 8080, RequestHeaders: []string{"Cookie"}}
	link := m.Require("oidc", gatekeeper(&service))
	want := ingressauth.Service{Name: "oidc", Port: 8080, RequestHeaders: []string{"Cookie"}}
	require.Len(t, seen, 1)
	assert.Equal(t, want, seen[0].Service)

	service.RequestHeaders = []string{"not a header"}
	m.Refresh()
	assert.Equal(t, want, seen[0].Service, "the earlier service stands")
	assert.Contains(t, link.App.Leader().Info().Status.String(), "blocked: cannot ask for authentication")

	require.NoError(t, link.Remove())
	m.Settle()
	assert.Empty(t, seen)
}

func TestEachRelationHasItsOwnState(t *testing.T) {
	t.Parallel()
	var seen []ingressauth.Request
	m := pairtest.New(t, gateway(&seen))
	unreadable := m.Require("unreadable", gatekeeper(&ingressauth.Service{Port: 80}))
	silent := m.Require("silent", nil)
	bad := m.Require("bad", nil)
	m.Send(bad, bad.App, map[string]string{"_supported_versions": "- v1\n", "data": "port: 80"})
	m.Require("good", gatekeeper(&ingressauth.Service{Port: 80}))

	m.Poke(m.Provider.Leader(), unreadable.Unreadable("unreadable"))
	var got []string
	for _, request := range seen {
		got = append(got, request.Relation.RemoteApp+" "+request.State.String())
	}
	assert.Equal(t, []string{"unreadable unreadable", "silent pending", "bad invalid", "good ready"}, got)
	assert.Equal(t, juju.Databag{"_supported_versions": `["v1"]`}, silent.AppData(m.Provider))
}

func TestAProviderWithNoCommonVersionBlocksTheRequirer(t *testing.T) {
	t.Parallel()
	m := pairtest.New(t, nil)
	link := m.Require("oidc", gatekeeper(&ingressauth.Service{Port: 80}))
	m.Send(link, m.Provider, map[string]string{"_supported_versions": "- v2\n"})
	assert.Contains(t, link.App.Leader().Info().Status.String(), "blocked: cannot use ingress-auth from provider: no common version")
}

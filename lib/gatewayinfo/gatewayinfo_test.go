package gatewayinfo_test

import (
	"context"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"

	"github.com/gateway-tls/gateway-tls/internal/testing/pairtest"
	"github.com/gateway-tls/gateway-tls/lib/gatewayinfo"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func provider(gateway *gatewayinfo.Gateway) juju.Charm {
	return func(ctx context.Context, h *juju.Hook) error {
		return gatewayinfo.Provider{Endpoint: pairtest.Endpoint}.Publish(ctx, h, *gateway)
	}
}

func requirer(seen *gatewayinfo.Gateway) juju.Charm {
	return func(ctx context.Context, h *juju.Hook) (err error) {
		*seen, err = gatewayinfo.Requirer{Endpoint: pairtest.Endpoint}.Gateway(ctx, h)
		return err
	}
}

func TestTheRequirerFollowsTheGateway(t *testing.T) {
	t.Parallel()
	var gateway, seen gatewayinfo.Gateway
	m := pairtest.New(t, provider(&gateway))
	link := m.Require("kserve", requirer(&seen))
	for _, gateway = range []gatewayinfo.Gateway{{Name: "a", Namespace: "m"}, {Name: "b", Namespace: "m", Up: true}, {}} {
		m.Refresh()
		assert.Equal(t, gateway, seen)
	}
	assert.Empty(t, link.AppData(m.Provider))
}

func TestAnUnreadableRelationStallsNoOther(t *testing.T) {
	t.Parallel()
	gateway := gatewayinfo.Gateway{Name: "a", Namespace: "m"}
	m := pairtest.New(t, provider(&gateway))
	first, second := m.Require("first", nil), m.Require("second", nil)
	gateway.Name = "b"
	m.Poke(m.Provider.Leader(), first.Unreadable("provider"))
	assert.Equal(t, "a", first.AppData(m.Provider)["gateway_name"])
	assert.Equal(t, "b", second.AppData(m.Provider)["gateway_name"])
	assert.Equal(t, "waiting", m.Provider.Leader().Info().Status.Name)
}

func TestBadDataBlocksTheRequirer(t *testing.T) {
	t.Parallel()
	m := pairtest.New(t, nil)
	link := m.Require("kserve", requirer(new(gatewayinfo.Gateway)))
	m.Send(link, m.Provider, map[string]string{"gateway_name": "a"})
	assert.Equal(t, "blocked: cannot use the gateway from provider: gateway_namespace is missing", link.App.Leader().Info().Status.String())
}

func TestABadNameIsNotPublished(t *testing.T) {
	t.Parallel()
	var gateway gatewayinfo.Gateway
	m := pairtest.New(t, provider(&gateway))
	m.Require("kserve", nil)
	gateway = gatewayinfo.Gateway{Name: "Not a name", Namespace: "m"}
	_, err := m.Provider.Leader().Fire(t.Context(), jujutest.Hook("update-status"))
	assert.ErrorIs(t, err, errors.NotValid)
}

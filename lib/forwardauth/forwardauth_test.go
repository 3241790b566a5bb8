package forwardauth_test

import (
	"context"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pairtest"
	"github.com/gateway-tls/gateway-tls/internal/testing/sidetest"
	"github.com/gateway-tls/gateway-tls/lib/forwardauth"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func gateway(seen *[]forwardauth.Offer, endpoint string, routed ...string) juju.Charm {
	return func(ctx context.Context, h *juju.Hook) (err error) {
		requirer := forwardauth.Requirer{Endpoint: endpoint}
		if *seen, err = requirer.Offers(ctx, h); err != nil {
			return err
		}
		return requirer.Announce(ctx, h, routed)
	}
}

func offered(t *testing.T, theirs juju.Databag, faults ...jujutest.Fault) forwardauth.Offer {
	t.Helper()
	var seen []forwardauth.Offer
	sidetest.Run(t, gateway(&seen, sidetest.Endpoint), sidetest.Related(jujutest.RelationState{RemoteAppData: theirs}), faults...)
	require.Len(t, seen, 1)
	return seen[0]
}

func TestTheTwoSidesHearEachOther(t *testing.T) {
	t.Parallel()
	address := &url.URL{Scheme: "http", Host: "sso.m.svc:4180"}
	authenticator := forwardauth.Authenticator{URL: address, Apps: []string{"shop"}, Headers: []string{"X-User"}}
	var routed []string
	m := pairtest.New(t, func(ctx context.Context, h *juju.Hook) (err error) {
		provider := forwardauth.Provider{Endpoint: pairtest.Endpoint}
		routed, err = provider.Routed(ctx, h)
		require.NoError(t, err)
		return provider.Offer(ctx, h, authenticator)
	})
	var seen []forwardauth.Offer
	link := m.Require("gateway", gateway(&seen, pairtest.Endpoint, "shop", "api", "shop"))
	require.Len(t, seen, 1)
	assert.Equal(t, authenticator, seen[0].Authenticator)
	assert.Equal(t, []string{"api", "shop"}, routed)

	authenticator.URL = nil
	m.Refresh()
	assert.Equal(t, address, seen[0].Authenticator.URL, "the earlier authenticator stands")
	assert.Equal(t, "blocked: cannot offer authentication: decisions_address is missing", m.Provider.Leader().Info().Status.String())

	require.NoError(t, link.Remove())
	m.Settle()
	assert.Empty(t, seen)
}

func TestAGatewayWithNoRoutesAnnouncesAnEmptyList(t *testing.T) {
	t.Parallel()
	var seen []forwardauth.Offer
	in := sidetest.Related(jujutest.RelationState{})
	assert.Equal(t, juju.Databag{"ingress_app_names": "[]"}, sidetest.Run(t, gateway(&seen, sidetest.Endpoint), in).Relations[0].AppData)
	sidetest.Check(t, gateway(&seen, sidetest.Endpoint), in)
}

func TestOAuth2ProxyMayProtectNothingYet(t *testing.T) {
	t.Parallel()
	offer := offered(t, juju.Databag{"decisions_address": "http://oauth2-proxy.m.svc.cluster.local:4180", "app_names": "[]", "headers": "[]"})
	require.Equal(t, ingress.Ready, offer.State)
	assert.Equal(t, "oauth2-proxy.m.svc.cluster.local:4180", offer.Authenticator.URL.Host)
	assert.Empty(t, offer.Authenticator.Apps)
	assert.Empty(t, offer.Authenticator.Headers)
}

func TestAnOfferIsTidied(t *testing.T) {
	t.Parallel()
	offer := offered(t, juju.Databag{
		"decisions_address": " HTTPS://SSO.example/Decisions\n", "app_names": `["shop ", "api", "shop"]`, "headers": `["X-User", " x-user"]`,
	})
	require.Equal(t, ingress.Ready, offer.State)
	got := offer.Authenticator
	assert.Equal(t, "https://sso.example/Decisions", got.URL.String())
	assert.Equal(t, []string{"X-User"}, got.Headers)
	assert.Equal(t, []string{"api", "shop"}, got.Apps)
	assert.True(t, got.Protects("shop"))
	assert.False(t, got.Protects("sho"))

	for address, port := range map[string]int{"https://a": 443, "http://a.": 80, "http://[::1]:4180": 4180} {
		offer := offered(t, juju.Databag{"decisions_address": address, "app_names": "[]"})
		require.Equal(t, ingress.Ready, offer.State)
		assert.Equal(t, port, offer.Authenticator.Port())
	}
}

func TestOnlyAWholeAndUsableOfferIsReady(t *testing.T) {
	t.Parallel()
	assert.Equal(t, ingress.Pending, offered(t, juju.Databag{"decisions_address": "http://a"}).State)
	assert.Equal(t, ingress.Pending, offered(t, juju.Databag{"app_names": "[]"}).State)
	assert.Equal(t, ingress.Unreadable, offered(t, nil, jujutest.FailCall("relation-get", "timed out")).State)

	for _, c := range []struct{ key, value, want string }{
		{"decisions_address", "sso:4180", "must be a URL that begins with http://"},
		{"decisions_address", "http://u:hunter2@sso", "must not hold a user or a password"},
		{"decisions_address", "http://sso:0", "port 0 must be from 1 to 65535"},
		{"decisions_address", "http://s$o", `the host "s$o" must be`},
		{"app_names", "shop", "must be JSON lists of names"},
		{"app_names", "null", "must be JSON lists of names"},
		{"headers", `["a b"]`, "not an HTTP header name"},
	} {
		theirs := juju.Databag{"decisions_address": "http://sso", "app_names": `["shop"]`}
		theirs[c.key] = c.value
		offer := offered(t, theirs)
		assert.Equal(t, ingress.Invalid, offer.State)
		require.ErrorContains(t, offer.Err, c.want)
		assert.NotContains(t, offer.Err.Error(), "hunter2")
		assert.Zero(t, offer.Authenticator)
	}
}

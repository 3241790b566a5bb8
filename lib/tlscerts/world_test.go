package tlscerts_test

import (
	"context"
	"crypto/x509"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

const (
	day      = 24 * time.Hour
	lifetime = 90 * day
)

// shop is a requirer on Juju 3.4.0, whose secrets are the smallest, with a
// provider that the test plays.
type shop struct {
	*testing.T
	controller *jujutest.Controller
	model      *jujutest.Model
	app        *jujutest.Application
	provider   *jujutest.Application
	relation   *jujutest.Relation
	ca         pkitest.CA

	// The charm's input, and each unit's latest output.
	scope        juju.Owner
	requests     []tlscerts.Request
	keepUnlisted bool
	purpose      pki.Purpose
	renewal      *tlscerts.Renewal // for the action; nil calls Renew
	results      map[string]tlscerts.Certificates
}

func request(names ...string) tlscerts.Request {
	return tlscerts.Request{Names: pki.MustParseNames(names...), KeyType: pki.ECDSAP256}
}

func shopCharm(t testing.TB, code juju.Charm) *jujutest.Charm {
	t.Helper()
	charm, err := jujutest.NewCharm(jujutest.Inline(`
name: shop
summary: s
description: d
requires: {certificates: tls-certificates, internal: tls-certificates}
actions: {renew: {description: d}}
`), code)
	require.NoError(t, err)
	return charm
}

func (s *shop) reconcile(ctx context.Context, h *juju.Hook) error {
	requirer := tlscerts.Requirer{Endpoint: "certificates", Scope: s.scope, KeepUnlisted: s.keepUnlisted, Purpose: s.purpose}
	sync := requirer.Sync
	if h.Event.Action != nil {
		sync = requirer.Renew
	}
	if h.Event.Action != nil && s.renewal != nil {
		sync = func(ctx context.Context, h *juju.Hook, requests ...tlscerts.Request) (tlscerts.Certificates, error) {
			return requirer.RenewSome(ctx, h, *s.renewal, requests...)
		}
	}
	certs, err := sync(ctx, h, s.requests...)
	if err == nil || len(certs.States) > 0 {
		s.results[string(h.Unit)] = certs
		h.Report(certs.Statuses()...)
	}
	return err
}

// newShop is related, with its request filed. Options run before that.
func newShop(t *testing.T, units int, options ...func(*shop)) *shop {
	t.Helper()
	return newShopOn(t, "3.4.0", units, options...)
}

func newShopOn(t *testing.T, version string, units int, options ...func(*shop)) *shop {
	t.Helper()
	s := &shop{
		T: t, ca: pkitest.Root(t, "root", pkitest.Validity{}),
		requests: []tlscerts.Request{request("shop.example")}, results: map[string]tlscerts.Certificates{},
	}
	var err error
	s.controller, err = jujutest.NewController(jujutest.Options{JujuVersion: version, Start: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.controller.Close()) })
	s.model, err = s.controller.AddModel("test", jujutest.ModelConfig{UpdateStatusInterval: time.Hour})
	require.NoError(t, err)
	s.app, err = s.model.Deploy(shopCharm(t, s.reconcile), jujutest.DeployOptions{Units: units})
	require.NoError(t, err)
	s.provider = providertest.Deploy(t, s.model, "ca")
	for _, option := range options {
		option(s)
	}
	s.relate()
	return s
}

func (s *shop) relate() {
	s.Helper()
	var err error
	s.relation, err = s.model.Integrate("shop:certificates", "ca")
	require.NoError(s, err)
	s.settle()
}

func (s *shop) settle() []jujutest.Record {
	s.Helper()
	records, err := s.controller.Settle(s.Context())
	require.NoError(s, err)
	return records
}

// jump moves the clock in one step, and settles.
func (s *shop) jump(d time.Duration) {
	s.Helper()
	s.controller.Advance(d)
	s.settle()
}

func (s *shop) fire(hook string, faults ...jujutest.Fault) jujutest.Record {
	s.Helper()
	record, err := s.app.Leader().Fire(s.Context(), jujutest.Hook(hook), faults...)
	require.NoError(s, err)
	return record
}

func (s *shop) filed() []*x509.CertificateRequest { return providertest.Requests(s, s.relation) }

func (s *shop) newest() *x509.CertificateRequest {
	s.Helper()
	filed := providertest.RequestsIn(s, s.relation.UnitData(s.app.Leader()))
	require.NotEmpty(s, filed)
	return filed[len(filed)-1]
}

func (s *shop) send(bag juju.Databag) {
	s.Helper()
	require.NoError(s, s.relation.SetAppData(s.provider, bag))
	s.settle()
}

func (s *shop) valid(d time.Duration) pkitest.Validity { return pkitest.From(s.controller.Now(), d) }

// sign answers the newest request, and no other.
func (s *shop) sign() pki.Chain {
	s.Helper()
	chain := s.ca.Sign(s, s.newest(), s.valid(lifetime))
	s.send(providertest.Bag(providertest.Answer(s.newest(), chain)))
	return chain
}

func (s *shop) best() tlscerts.State {
	state, _ := s.results[s.app.Leader().Name()].Best("")
	return state
}

func (s *shop) status() string { return s.app.Leader().Info().Status.String() }

func (s *shop) requireServing(chain pki.Chain) {
	s.Helper()
	require.Equal(s, chain.PEM(), s.best().Pair.Chain.PEM())
	require.True(s, pki.SameKey(s.best().Pair.Key.Public(), chain.Leaf().PublicKey))
}

// keySecret finds the secret that holds the key of a request.
func (s *shop) keySecret(csr *x509.CertificateRequest) jujutest.SecretInfo {
	s.Helper()
	for _, secret := range s.model.Secrets() {
		if secret.Revisions[0].Content["request"] == pki.EncodeRequest(csr) {
			return secret
		}
	}
	require.Fail(s, "no secret holds the request")
	return jujutest.SecretInfo{}
}

// keys counts the secrets with a private key in any revision.
func (s *shop) keys() (count int) {
	for _, secret := range s.model.Secrets() {
		if strings.Contains(secret.Revisions[0].Content["private-key"], "PRIVATE KEY") {
			count++
		}
	}
	return count
}

package certtransfer_test

import (
	"context"
	"crypto/x509"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pairtest"
	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/wiretest"
	"github.com/gateway-tls/gateway-tls/lib/certtransfer"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

func provider(certs *[]*x509.Certificate) juju.Charm {
	return func(ctx context.Context, h *juju.Hook) error {
		return certtransfer.Provider{Endpoint: pairtest.Endpoint}.Publish(ctx, h, *certs)
	}
}

func requirer(seen *[]*x509.Certificate) juju.Charm {
	return func(ctx context.Context, h *juju.Hook) (err error) {
		*seen, err = certtransfer.Requirer{Endpoint: pairtest.Endpoint}.Certificates(ctx, h)
		return err
	}
}

func roots(t *testing.T, names ...string) []*x509.Certificate {
	var certs []*x509.Certificate
	for _, name := range names {
		certs = append(certs, pkitest.Root(t, name, pkitest.Validity{}).Chain.Top())
	}
	return certs
}

func TestTheRequirerFollowsARotation(t *testing.T) {
	t.Parallel()
	var certs, seen []*x509.Certificate
	m := pairtest.New(t, provider(&certs))
	link := m.Require("client", requirer(&seen))
	both := roots(t, "old", "new")
	for _, certs = range [][]*x509.Certificate{both[:1], both, both[1:], nil} {
		m.Refresh()
		assert.ElementsMatch(t, certs, seen)
	}
	assert.Empty(t, link.AppData(m.Provider))
}

func TestEachUnitWritesTheVersionAnnouncedAndClearsTheOther(t *testing.T) {
	t.Parallel()
	certs := roots(t, "ca")
	m := pairtest.New(t, provider(&certs))
	link := m.Require("python", nil)
	for _, step := range []struct {
		version   string
		unit, app bool
	}{{"", true, true}, {"1", false, true}, {"0", true, false}, {"1", false, true}} {
		m.Send(link, link.App, map[string]string{"version": step.version})
		assert.Equal(t, step.app, len(link.AppData(m.Provider)) > 0, "%+v", step)
		for _, unit := range m.Provider.Units() {
			for _, key := range []string{"ca", "certificate", "chain", "version"} {
				assert.Equal(t, step.unit, link.UnitData(unit)[key] != "", "%s of %s at %+v", key, unit.Name(), step)
			}
		}
	}
}

func TestCapturedProviders(t *testing.T) {
	t.Parallel()
	want := map[string]int{
		"provider-ssc-2024-v0": 1, "provider-ssc-2026-v0-fallback": 1, "provider-ssc-2026-v1": 1,
		"provider-v0": 3, "provider-v1": 2,
	}
	got := map[string]int{}
	for _, capture := range wiretest.Glob(t, "certificate_transfer/provider-*") {
		var seen []*x509.Certificate
		m := pairtest.New(t, nil)
		link := m.Require("client", requirer(&seen))
		if capture.Side == "provider app" {
			require.NoError(t, link.SetAppData(m.Provider, capture.Databag))
		} else {
			require.NoError(t, link.SetUnitData(m.Provider.Units()[1], capture.Databag))
		}
		m.Settle()
		got[capture.Name] = len(seen)
		assert.Equal(t, "active", link.App.Leader().Info().Status.Name, capture.Name)
	}
	assert.Equal(t, want, got)
}

func TestCapturedRequirers(t *testing.T) {
	t.Parallel()
	certs := roots(t, "ca")
	m := pairtest.New(t, provider(&certs))
	for _, capture := range wiretest.Glob(t, "certificate_transfer/requirer-*") {
		link := m.Require(capture.Name, nil)
		m.Send(link, link.App, capture.Databag)
		assert.Equal(t, capture.Databag["version"], link.AppData(m.Provider)["version"]+link.UnitData(m.Provider.Leader())["version"])
	}
	ours := m.Require("ours", requirer(new([]*x509.Certificate)))
	assert.EqualValues(t, wiretest.Load(t, "certificate_transfer/requirer-v1").Databag, ours.AppData(ours.App))
}

func TestStaleVersion0DataIsNotTrusted(t *testing.T) {
	t.Parallel()
	var seen []*x509.Certificate
	m := pairtest.New(t, nil)
	link := m.Require("client", requirer(&seen))
	require.NoError(t, link.SetUnitData(m.Provider.Leader(), map[string]string{"ca": pki.EncodeCertificates(roots(t, "old")...)}))
	m.Settle()
	require.Len(t, seen, 1)

	m.Send(link, m.Provider, map[string]string{"version": "1"})
	assert.Empty(t, seen)
}

func TestOneUnitsBadDataIsNamedAndHidesNoOthers(t *testing.T) {
	t.Parallel()
	var seen []*x509.Certificate
	m := pairtest.New(t, nil)
	link := m.Require("client", requirer(&seen))
	certs, units := roots(t, "ca"), m.Provider.Units()
	require.NoError(t, link.SetUnitData(units[0], map[string]string{"ca": "rubbish"}))
	require.NoError(t, link.SetUnitData(units[1], map[string]string{"ca": pki.EncodeCertificates(certs...)}))
	m.Settle()
	assert.Equal(t, certs, seen)
	assert.Contains(t, link.App.Leader().Info().Status.String(), "blocked: cannot use the certificates from provider/0: ca: ")
}

func TestAnUnreadableRelationKeepsItsDataAndStallsNoOther(t *testing.T) {
	t.Parallel()
	certs := roots(t, "ca")
	m := pairtest.New(t, provider(&certs))
	first, second := m.Require("first", nil), m.Require("second", nil)
	certs = nil
	m.Poke(m.Provider.Leader(), first.Unreadable("first"))
	assert.NotEmpty(t, first.AppData(m.Provider))
	assert.Empty(t, second.AppData(m.Provider))
}

// A charm keeps its trust store after a failed read, but not after unusable data.
func TestUnusableDataDoesNotHideAFailedRead(t *testing.T) {
	t.Parallel()
	var failure error
	m := pairtest.New(t, nil)
	link := m.Require("client", func(ctx context.Context, h *juju.Hook) error {
		_, failure = certtransfer.Requirer{Endpoint: pairtest.Endpoint}.Certificates(ctx, h)
		return failure
	})
	require.NoError(t, link.SetUnitData(m.Provider.Units()[0], map[string]string{"ca": "rubbish"}))
	m.Settle()
	require.ErrorIs(t, failure, errors.NotValid)

	m.Poke(link.App.Leader(), link.Unreadable("provider/1"))
	require.ErrorContains(t, failure, "cannot read")
	assert.NotErrorIs(t, failure, errors.NotValid)
}

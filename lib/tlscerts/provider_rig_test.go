package tlscerts_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/internal/testing/wiretest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

// providerRig runs a minimal provider, with requirers that the test plays.
type providerRig struct {
	*testing.T
	controller *jujutest.Controller
	model      *jujutest.Model
	provider   *jujutest.Application
	// answer replaces signing, if set.
	answer func(*tlscerts.Order)
	signed int
}

type playedRequirer struct {
	*jujutest.Application
	*jujutest.Relation
}

func newProviderRig(t *testing.T, units int) *providerRig {
	t.Helper()
	r := &providerRig{T: t}
	ca := pkitest.Root(t, "root", pkitest.Validity{}).Intermediate(t, "issuing", pkitest.Validity{})
	provider := tlscerts.Provider{Endpoint: "certificates", Capabilities: tlscerts.Capabilities{IPAddresses: new(false)}}
	charm, err := jujutest.NewCharm(jujutest.Inline("name: provider\nprovides: {certificates: {interface: tls-certificates}}"),
		func(ctx context.Context, h *juju.Hook) error {
			inbox, err := provider.Read(ctx, h)
			if err != nil {
				return err
			}
			for _, order := range inbox.Orders {
				if r.answer != nil {
					r.answer(order)
				} else if order.Chain == nil && !order.Held {
					r.signed++
					order.Grant(ca.Sign(t, order.CSR, pkitest.Validity{}))
				}
			}
			for _, problem := range inbox.Problems {
				h.Report(problem)
			}
			return inbox.Publish(ctx)
		})
	require.NoError(t, err)
	r.deploy(charm, units, jujutest.Options{Start: wiretest.Now()})
	return r
}

// deploy starts the controller, with charm as the provider.
func (r *providerRig) deploy(charm *jujutest.Charm, units int, options jujutest.Options) {
	r.Helper()
	var err error
	r.controller, err = jujutest.NewController(options)
	require.NoError(r, err)
	r.Cleanup(func() { assert.NoError(r, r.controller.Close()) })
	r.model, err = r.controller.AddModel("test", jujutest.ModelConfig{})
	require.NoError(r, err)
	r.provider, err = r.model.Deploy(charm, jujutest.DeployOptions{Units: units})
	require.NoError(r, err)
}

func (r *providerRig) settle(faults ...jujutest.Fault) {
	r.Helper()
	_, err := r.controller.Settle(r.Context(), faults...)
	require.NoError(r, err)
}

func (r *providerRig) updateStatus(faults ...jujutest.Fault) jujutest.Record {
	r.Helper()
	record, err := r.provider.Leader().Fire(r.Context(), jujutest.Hook("update-status"), faults...)
	require.NoError(r, err)
	return record
}

func (r *providerRig) status() string { return r.provider.Leader().Info().Status.String() }

func (r *providerRig) relate(name string, units int) playedRequirer {
	r.Helper()
	return r.relateFrom(r.model, "provider", name, units)
}

func (r *providerRig) relateFrom(model *jujutest.Model, provider, name string, units int) playedRequirer {
	r.Helper()
	charm, err := jujutest.NewCharm(jujutest.Inline("name: app\nrequires: {certificates: {interface: tls-certificates}}"), nil)
	require.NoError(r, err)
	app, err := model.Deploy(charm, jujutest.DeployOptions{Name: name, Units: units})
	require.NoError(r, err)
	relation, err := model.Integrate(name, provider)
	require.NoError(r, err)
	r.settle()
	return playedRequirer{app, relation}
}

func (r *providerRig) csr(name string) string {
	return strings.TrimSpace(pki.EncodeRequest(pkitest.Request(r, pkitest.Key(r), name)))
}

func requestsOf(csrs ...string) juju.Databag {
	list := []map[string]any{}
	for _, csr := range csrs {
		list = append(list, map[string]any{"certificate_signing_request": csr, "ca": false})
	}
	encoded, _ := json.Marshal(list)
	return juju.Databag{"certificate_signing_requests": string(encoded)}
}

func (r *providerRig) write(to playedRequirer, unit int, bag juju.Databag, faults ...jujutest.Fault) {
	r.Helper()
	require.NoError(r, to.SetUnitData(to.Units()[unit], bag))
	r.settle(faults...)
}

func (r *providerRig) published(to playedRequirer) map[string]providertest.Entry {
	r.Helper()
	var list []providertest.Entry
	require.NoError(r, json.Unmarshal([]byte(to.AppData(r.provider)["certificates"]), &list))
	entries := map[string]providertest.Entry{}
	for _, entry := range list {
		entries[entry.CSR] = entry
	}
	require.Len(r, entries, len(list), "an entry is repeated")
	return entries
}

func failingReadsOf(owner string) jujutest.Fault {
	return jujutest.OnCall(func(_ int, call juju.Call) error {
		if call.Tool == "relation-get" && slices.Contains(call.Args, owner) {
			return &juju.ToolError{Tool: call.Tool, Code: 1, Message: "connection is shut down"}
		}
		return nil
	})
}

package juju_test

import (
	"context"
	"net/netip"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

type options struct {
	Title   string        `json:"title"`
	Port    int           `json:"port"`
	Ratio   float64       `json:"ratio"`
	Public  bool          `json:"public"`
	Token   juju.SecretID `json:"token"`
	Address netip.Addr    `json:"address"`
	Zone    string        `json:"zone"`
}

func TestConfigFillsTypedFieldsInOneCall(t *testing.T) {
	t.Parallel()
	token := jujutest.SecretURI("token")
	in := jujutest.State{Config: jujutest.Config{"port": 10_000_000, "ratio": 0.5, "public": true, "token": token, "address": "::1"}}
	got := options{Zone: "kept"}
	out := run(t, in, configChanged, func(ctx context.Context, h *juju.Hook) {
		check(h.Config(ctx, &got))
		check(h.Config(ctx, &got))
	})
	assert.Equal(t, options{"Untitled", 10_000_000, 0.5, true, juju.SecretID(token), netip.IPv6Loopback(), "kept"}, got)
	assert.Equal(t, 1, count(out.Record, "config-get"))
}

func TestARefusedOptionBlocksByNameAndSpoilsNoOther(t *testing.T) {
	t.Parallel()
	var got options
	out, err := blog(func(ctx context.Context, h *juju.Hook) error {
		err := h.Config(ctx, &got)
		assert.ErrorIs(t, err, errors.NotValid)
		return err
	}).Run(t.Context(), jujutest.State{Config: jujutest.Config{"address": "nowhere", "zone": "eu"}}, configChanged)
	require.NoError(t, err)
	assert.Regexp(t, `^blocked: option address: .*nowhere.*; correct it with juju config$`, out.Status.String())
	assert.Equal(t, "eu", got.Zone)
}

func TestConfigIntoANonPointerIsABugAndFailsTheHook(t *testing.T) {
	t.Parallel()
	_, err := blog(func(ctx context.Context, h *juju.Hook) error { return h.Config(ctx, options{}) }).
		Run(t.Context(), jujutest.State{}, configChanged)
	assert.ErrorContains(t, err, "cannot decode the configuration")
}

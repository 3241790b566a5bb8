package jujutest_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// leaderWithSecrets is the last of two units. It leads, and has the secrets
// "shared" and "own".
func leaderWithSecrets(t *testing.T, options jujutest.Options) (*jujutest.Controller, *jujutest.Unit) {
	t.Helper()
	c, err := jujutest.NewController(options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	m, err := c.AddModel("test", jujutest.ModelConfig{})
	require.NoError(t, err)
	charm, err := jujutest.NewCharm(jujutest.Inline("name: web"), nil)
	require.NoError(t, err)
	app, err := m.Deploy(charm, jujutest.DeployOptions{Units: 2})
	require.NoError(t, err)
	leader := app.Units()[1]
	require.NoError(t, app.Elect(t.Context(), leader))
	_, err = c.Settle(t.Context())
	require.NoError(t, err)
	require.NoError(t, execute(t, leader, func(ctx context.Context, h *juju.Hook) error {
		for label, owner := range map[juju.SecretLabel]juju.Owner{"shared": juju.AppOwned, "own": juju.UnitOwned} {
			if _, err := h.AddSecret(ctx, owner, juju.SecretMetadata{Label: label}, juju.SecretContent{"key": "value"}); err != nil {
				return err
			}
		}
		return nil
	}))
	return c, leader
}

func execute(t *testing.T, u *jujutest.Unit, code juju.Charm) error {
	t.Helper()
	_, err := u.ExecFunc(t.Context(), func(ctx context.Context, agent juju.Agent) error { return juju.Run(ctx, agent, code) })
	return err
}

func TestAnElectionWaitsForTheLeadersCommit(t *testing.T) {
	t.Parallel()
	_, leader := leaderWithSecrets(t, jujutest.Options{})
	app := leader.Application()
	elected := make(chan error)
	require.NoError(t, execute(t, leader, func(ctx context.Context, h *juju.Hook) error {
		impatient, cancel := context.WithCancel(ctx)
		cancel()
		assert.ErrorIs(t, app.Elect(impatient, app.Units()[0]), context.Canceled)
		go func() { elected <- app.Elect(t.Context(), app.Units()[0]) }()
		return h.RemoveSecret(ctx, juju.SecretLabel("shared"))
	}))
	require.NoError(t, <-elected)
	assert.Equal(t, app.Units()[0], app.Leader())
}

func TestAUnitElectedInMidHookIsNotToldOfTheApplicationsSecrets(t *testing.T) {
	t.Parallel()
	_, leader := leaderWithSecrets(t, jujutest.Options{})
	app := leader.Application()
	require.NoError(t, execute(t, app.Units()[0], func(ctx context.Context, h *juju.Hook) error {
		assert.NoError(t, app.Elect(ctx, app.Units()[0]))
		ids, err := h.ManagedSecrets(ctx)
		assert.Empty(t, ids)
		return err
	}))
}

func TestOnlyOnTheSimulatedClockDoesAUnitBeginToLeaveInMidHook(t *testing.T) {
	t.Parallel()
	for _, realTime := range []bool{false, true} {
		c, leader := leaderWithSecrets(t, jujutest.Options{RealTime: realTime})
		err := execute(t, leader, func(ctx context.Context, h *juju.Hook) error {
			assert.NoError(t, leader.Application().Scale(1))
			return h.RemoveSecret(ctx, juju.SecretLabel("own"))
		})
		assert.Equal(t, realTime, err == nil, err)
		_, err = c.Settle(t.Context())
		require.NoError(t, err)
		assert.Len(t, leader.Application().Units(), 1)
	}
}

func TestOnlyJuju4UndoesTheSecretsOfAFailedCommit(t *testing.T) {
	t.Parallel()
	for version, left := range map[string]int{"3.6.14": 1, "4.0.14": 2} {
		c, leader := leaderWithSecrets(t, jujutest.Options{JujuVersion: version})
		_, err := leader.ExecFunc(t.Context(), func(ctx context.Context, agent juju.Agent) error {
			return juju.Run(ctx, agent, func(ctx context.Context, h *juju.Hook) error { return h.RemoveSecret(ctx, juju.SecretLabel("own")) })
		}, jujutest.FailCommitAfter(1))
		require.ErrorIs(t, err, jujutest.ErrInterrupted)
		assert.Len(t, c.Models()[0].Secrets(), left, version)
	}
}

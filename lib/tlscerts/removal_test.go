package tlscerts_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

func TestRelationBrokenFilesNothingAndLeavesNoKey(t *testing.T) {
	t.Parallel()
	for variant := range 16 {
		listed, nameless, answered, forced := variant&1 != 0, variant&2 != 0, variant&4 != 0, variant&8 != 0
		t.Run(fmt.Sprintf("listed=%t nameless=%t answered=%t forced=%t", listed, nameless, answered, forced), func(t *testing.T) {
			t.Parallel()
			s := newShop(t, 3, func(s *shop) { s.model.Configure(jujutest.ModelConfig{ListBroken: listed}) })
			if answered {
				s.sign()
			}
			for _, unit := range s.app.Units() {
				if nameless {
					unit.RestartAgent()
				}
			}
			s.settle()
			remove := s.relation.Remove
			if forced {
				remove = s.relation.ForceRemove
			}
			require.NoError(t, remove())

			records := s.settle()
			s.controller.Advance(100 * day)
			for _, record := range append(records, s.settle()...) {
				for _, call := range record.Calls {
					assert.NotContains(t, []string{"relation-set", "secret-add"}, call.Tool, "in %s", record.Event)
				}
			}
			assert.Empty(t, s.model.Secrets())
			assert.Equal(t, "blocked: no certificate provider; run: juju integrate shop:certificates <provider>", s.status())
		})
	}
}

func TestARelationThatOnlyRefusesReadsIsGone(t *testing.T) {
	t.Parallel()
	s := newShop(t, 2)
	s.sign()
	require.NoError(t, s.relation.Strand())
	s.fire("update-status")
	assert.Zero(t, s.keys())
	s.jump(2 * time.Hour)
	assert.Empty(t, s.model.Secrets())
}

func TestANewLeaderFinishesARemovalThatOnlyFollowersSaw(t *testing.T) {
	t.Parallel()
	s := newShop(t, 2)
	s.sign()
	require.NoError(t, s.app.SetLeader(nil))
	require.NoError(t, s.relation.Remove())
	s.settle()
	require.Equal(t, 1, s.keys())
	require.NoError(t, s.app.SetLeader(s.app.Units()[1]))
	s.settle()
	assert.Zero(t, s.keys())
}

func TestAFollowerWithdrawsTheLastRequestBesideOneThatMeansAsBefore(t *testing.T) {
	t.Parallel()
	s := newShop(t, 2, func(s *shop) { s.requests[0].ID = "shop" })
	s.sign()
	s.requests = []tlscerts.Request{{}}
	s.fire("config-changed")
	s.settle()
	assert.Zero(t, s.keys())
	assert.Empty(t, s.filed())
}

func TestUnitsComeAndGoWithoutANewRequest(t *testing.T) {
	t.Parallel()
	s := newShop(t, 3)
	csr, chain := s.newest(), s.sign()
	scale := func(units int) func() error { return func() error { return s.app.Scale(units) } }
	lead := func(i int) func() error { return func() error { return s.app.SetLeader(s.app.Units()[i]) } }
	for _, change := range []func() error{lead(1), lead(2), scale(2), lead(1), scale(1), scale(0), scale(2)} {
		require.NoError(t, change())
		s.settle()
		if len(s.app.Units()) > 0 {
			require.Len(t, s.filed(), 1)
			assert.Equal(t, csr.Raw, s.filed()[0].Raw)
			s.requireServing(chain)
		}
	}
}

func TestALeaderThatHasNotHeardOfARelationKeepsItsKey(t *testing.T) {
	t.Parallel()
	s := newShop(t, 2)
	require.NoError(t, s.relation.Remove())
	s.settle()
	behind := s.app.Units()[1]
	require.NoError(t, s.app.SetLeader(s.app.Units()[0]))
	s.settle()
	_, err := behind.Fire(t.Context(), jujutest.Hook("update-status"), jujutest.KillAt(1))
	require.ErrorIs(t, err, jujutest.ErrKilled)

	relation, err := s.model.Integrate("shop:certificates", "ca")
	require.NoError(t, err)
	_, _ = s.controller.Settle(t.Context()) // one unit is in error
	filed := providertest.Requests(t, relation)
	require.Len(t, filed, 1)

	require.NoError(t, s.app.SetLeader(behind))
	s.jump(time.Minute)
	assert.Equal(t, filed, providertest.Requests(t, relation))
}

func TestACommitThatStopsAnywhereLosesNoPairAndLeaksNoKey(t *testing.T) {
	t.Parallel()
	for steps := range 5 {
		s := newShop(t, 1)
		// stumble interrupts each hook's first commit, and lets its retry pass.
		stumble := func() {
			for len(s.controller.Ready()) > 0 {
				unit := s.controller.Ready()[0]
				_, _ = unit.Step(t.Context(), jujutest.FailCommitAfter(steps))
				require.NoError(t, unit.Resolve(true))
				_, err := unit.Step(t.Context())
				require.NoError(t, err)
			}
		}
		old := s.sign()
		s.controller.Advance(61 * day)
		stumble()
		s.jump(time.Minute)
		s.requireServing(old)
		assert.Equal(t, 2, s.keys())

		next := s.ca.Sign(t, s.newest(), s.valid(lifetime))
		require.NoError(t, s.relation.SetAppData(s.provider, providertest.Bag(providertest.Answer(s.newest(), next))))
		stumble()
		s.requireServing(next)
		assert.Equal(t, 1, s.keys())

		require.NoError(t, s.relation.Remove())
		stumble()
		assert.Empty(t, s.model.Secrets())
	}
}

func TestASecondProviderTakesOverWithoutAGap(t *testing.T) {
	t.Parallel()
	s := newShop(t, 1)
	first, old := s.relation, s.sign()
	s.provider = providertest.Deploy(t, s.model, "next")
	var err error
	s.relation, err = s.model.Integrate("shop:certificates", "next")
	require.NoError(t, err)
	s.settle()
	assert.Regexp(t, "^active: certificate .* from ca, .*; standby: waiting for next to sign", s.status())

	next := s.sign()
	s.requireServing(old)
	require.NoError(t, first.Remove())
	s.settle()
	s.requireServing(next)
	assert.Equal(t, 1, s.keys())
}

func TestRelatingTwentyTimesLeavesNothingAndNeverReusesAKey(t *testing.T) {
	t.Parallel()
	s := newShop(t, 2)
	seen := map[string]bool{}
	for range 20 {
		seen[string(s.sign().Leaf().RawSubjectPublicKeyInfo)] = true
		for _, secret := range s.model.Secrets() {
			assert.Regexp(t, `^(alarm-\d|tls-certificates-app(-[0-9a-f]{12})?)$`, secret.Label)
		}
		require.NoError(t, s.relation.Remove())
		s.settle()
		require.Empty(t, s.model.Secrets())
		s.relate()
	}
	assert.Len(t, seen, 20)
}

package tlscerts_test

import (
	"bytes"
	"context"
	"crypto/x509"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

const indexLabel = "tls-certificates-app"

func (s *shop) index() jujutest.SecretInfo {
	s.Helper()
	secrets := s.model.Secrets()
	i := slices.IndexFunc(secrets, func(secret jujutest.SecretInfo) bool { return secret.Label == indexLabel })
	require.GreaterOrEqual(s, i, 0)
	return secrets[i]
}

func TestACertificateLivesAndEndsOnEveryRelease(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"3.4.0", "3.6.8", "3.6.14", "4.0.10", "4.0.14"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			s := newShopOn(t, version, 2, alarmsOnly)
			for range 7 { // until the index is past its tenth revision
				s.requireServing(s.sign())
				s.untilNewRequest()
			}
			require.NoError(t, s.app.Scale(1))
			s.requireServing(s.sign())
			require.NoError(t, s.relation.Remove())
			s.settle()
			assert.Empty(t, s.model.Secrets())
		})
	}
}

func TestALostIndexCostsNoKey(t *testing.T) {
	t.Parallel()
	s := newShop(t, 1)
	chain := s.sign()
	for _, words := range []string{`secret revision "id/12" not found`, `consumer label "` + indexLabel + `" not found`} {
		for _, hook := range []string{"update-status", "leader-elected"} {
			assert.Empty(t, s.fire(hook, jujutest.FailCall("secret-get", words)).Writes)
			assert.Contains(t, s.status(), "blocked: Juju has lost the content of the secret "+indexLabel)
		}
	}
	s.fire("update-status")
	s.requireServing(chain)

	require.NoError(t, s.model.LoseSecretContent(s.index().URI))
	assert.Empty(t, s.fire("leader-elected").Writes)
	_, err := s.app.Leader().ExecFunc(t.Context(), func(ctx context.Context, agent juju.Agent) error {
		_, err := agent.Call(ctx, juju.Call{Tool: "secret-remove", Args: []string{s.index().URI}})
		return err
	})
	require.NoError(t, err)
	s.fire("update-status")
	s.requireServing(s.sign())
	assert.Equal(t, 1, s.keys(), "the remedy in the status works")
}

func TestALostIndexCostsNoPendingRequest(t *testing.T) {
	t.Parallel()
	s := newShop(t, 1, asking(site("www", ""), site("api", "")))
	corporate := s.relateCorporate()
	filed, standby := s.filed(), providertest.Requests(t, corporate)
	require.NoError(t, s.model.LoseSecretContent(s.index().URI))
	s.fire("update-status")
	s.settle()
	require.True(t, slices.EqualFunc(slices.Concat(filed, standby), slices.Concat(s.filed(), providertest.Requests(t, corporate)), sameRequest))
	assert.Equal(t, 4, s.keys())

	s.signAll()
	assert.True(t, pki.SameKey(s.state("api").Pair.Key.Public(), filed[1].PublicKey))
	assert.Contains(t, s.status(), "active")
}

func sameRequest(a, b *x509.CertificateRequest) bool { return bytes.Equal(a.Raw, b.Raw) }

func TestALostIndexBlocksWhileAPendingKeyCannotBeListedAgain(t *testing.T) {
	t.Parallel()
	for name, confuse := range map[string]func(*shop){
		"the names are unknown": asking(tlscerts.Request{}),
		"another unit filed it": func(s *shop) { require.NoError(t, s.app.SetLeader(s.app.Units()[1])) },
	} {
		s := newShop(t, 2)
		pending := s.newest()
		require.NoError(t, s.model.LoseSecretContent(s.index().URI))
		confuse(s)
		s.settle()
		s.fire("update-status")
		assert.Contains(t, s.status(), "blocked: Juju has lost the content of the secret "+indexLabel, name)
		s.keySecret(pending)
	}
}

func TestALostKeyIsReplacedAndGoesOnlyThen(t *testing.T) {
	t.Parallel()
	s := newShop(t, 2)
	s.sign()
	old := s.newest()
	require.NoError(t, s.model.LoseSecretContent(s.keySecret(old).URI))
	s.fire("update-status")
	s.settle()
	assert.Equal(t, tlscerts.Unknown, s.state("").Reason)
	assert.Contains(t, s.status(), "blocked: Juju has lost the key in the secret")
	assert.Equal(t, old, s.filed()[0], "the provider keeps its certificate")
	assert.Equal(t, 2, s.keys())

	s.requireServing(s.sign())
	assert.Contains(t, s.status(), "active")
	assert.Equal(t, 1, s.keys())
	assert.Len(t, s.filed(), 1)
}

func TestARemovalWhoseCommitFailsIsFinishedByItsRetry(t *testing.T) {
	t.Parallel()
	for steps := range 4 {
		s := newShop(t, 1)
		s.sign()
		require.NoError(t, s.relation.Remove())
		_, err := s.controller.Settle(t.Context(), jujutest.FailCommitAfter(steps))
		require.ErrorIs(t, err, jujutest.ErrInterrupted)
		for range 3 { // each of the relation's hooks fails once
			s.controller.Advance(time.Minute)
			if _, err := s.app.Leader().Step(t.Context()); err == nil {
				_, _ = s.controller.Settle(t.Context(), jujutest.FailCommitAfter(steps))
			}
		}
		s.jump(10 * time.Minute)
		assert.Empty(t, s.model.Secrets(), steps)
	}
}

func TestARelationAddedAfterAFailedRemovalStartsAfresh(t *testing.T) {
	t.Parallel()
	s := newShop(t, 1)
	s.sign()
	for _, secret := range s.model.Secrets() { // as that commit leaves them
		require.NoError(t, s.model.LoseSecretContent(secret.URI))
	}
	require.NoError(t, s.relation.Strand())
	s.relate()
	s.requireServing(s.sign())
	assert.Equal(t, 1, s.keys())
}

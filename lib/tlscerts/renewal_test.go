package tlscerts_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// untilNewRequest runs timers until a request is filed, and returns how long
// that took.
func (s *shop) untilNewRequest() time.Duration {
	s.Helper()
	start, old := s.controller.Now(), s.newest()
	for range 2000 {
		if string(s.newest().Raw) != string(old.Raw) {
			return s.controller.Now().Sub(start)
		}
		next, _ := s.controller.NextTimer()
		s.jump(next.Sub(s.controller.Now()))
	}
	require.Fail(s, "no new request")
	return 0
}

func alarmsOnly(s *shop) {
	s.model.Configure(jujutest.ModelConfig{UpdateStatusInterval: 10000 * day})
}

func TestTheAlarmRenewsAtTwoThirdsCycleAfterCycle(t *testing.T) {
	t.Parallel()
	s := newShop(t, 2, alarmsOnly)
	for cycle := range 3 {
		chain := s.sign()
		if cycle == 1 { // the provider replaces the leaf unasked
			s.jump(10 * day)
			chain = s.sign()
		}
		assert.Equal(t, 1, s.keys())
		assert.InDelta(t, 0.67*lifetime.Seconds(), s.untilNewRequest().Seconds(), 3)
		s.requireServing(chain)
		assert.Contains(t, s.status(), "(renewal pending)")
	}
}

func TestRenewalFollowsTheIssuerThatExpiresFirst(t *testing.T) {
	t.Parallel()
	s := newShop(t, 1, alarmsOnly)
	s.ca = s.ca.Intermediate(t, "brief", s.valid(10*time.Hour))
	s.sign()
	assert.Contains(t, s.status(), "valid until 2030-01-01T10:00:00Z")
	assert.InDelta(t, 6.7*3600, s.untilNewRequest().Seconds(), 3)
}

func TestALostAlarmCostsOnlyDelay(t *testing.T) {
	t.Parallel()
	for want, wait := range map[string]time.Duration{
		"active: certificate for shop.example from ca, valid until 2030-04-01T00:00:00Z (renewal pending)":             70 * day,
		"blocked: the certificate from ca expired at 2030-04-01T00:00:00Z; a new one is requested; check the provider": 100 * day,
	} {
		s := newShop(t, 1, func(s *shop) { s.model.Configure(jujutest.ModelConfig{LoseExpiry: true}) })
		chain := s.sign()
		s.jump(wait)
		s.jump(time.Hour)
		assert.Len(t, s.filed(), 2)
		assert.Equal(t, want, s.status())
		s.requireServing(chain)
	}
}

func TestWorthlessAnswersBackOffAcrossLeadersAndPods(t *testing.T) {
	t.Parallel()
	for name, answer := range map[string]func(s *shop) providertest.Entry{
		"expired": func(s *shop) providertest.Entry {
			return providertest.Answer(s.newest(), s.ca.Sign(s, s.newest(), pkitest.From(s.controller.Now().Add(-2*day), day)))
		},
		"due on arrival": func(s *shop) providertest.Entry {
			return providertest.Answer(s.newest(), s.ca.Sign(s, s.newest(), pkitest.From(s.controller.Now().Add(-80*day), lifetime)))
		},
		"revoked": func(s *shop) providertest.Entry {
			entry := providertest.Answer(s.newest(), s.ca.Sign(s, s.newest(), s.valid(lifetime)))
			entry.Revoked = true
			return entry
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShop(t, 2, alarmsOnly)
			for i, minutes := range []float64{5, 10, 20, 40, 80, 160, 320, 640, 1280, 1440, 1440} {
				s.send(providertest.Bag(answer(s)))
				require.NoError(t, s.app.SetLeader(s.app.Units()[i%2]))
				s.app.Leader().ReplacePod()
				s.settle()
				assert.InDelta(t, minutes, s.untilNewRequest().Minutes(), 0.1)
				assert.LessOrEqual(t, s.keys(), 2)
			}
			s.requireServing(s.sign())
			assert.InDelta(t, 0.67*lifetime.Seconds(), s.untilNewRequest().Seconds(), 3)
		})
	}
}

func TestRenewalsAreThirtySecondsApart(t *testing.T) {
	t.Parallel()
	s := newShop(t, 1, alarmsOnly)
	s.send(providertest.Bag(providertest.Answer(s.newest(), s.ca.Sign(t, s.newest(), s.valid(3*time.Second)))))
	assert.InDelta(t, 30, s.untilNewRequest().Seconds(), 2)

	s.sign()
	_, err := s.app.Leader().Fire(t.Context(), jujutest.Action("renew", nil))
	require.NoError(t, err)
	assert.InDelta(t, 30, s.untilNewRequest().Seconds(), 2, "also when asked for by hand")
}

func TestRevocationBlocksUntilAnyNewCertificate(t *testing.T) {
	t.Parallel()
	s := newShop(t, 1)
	first, old := s.newest(), s.sign()
	entry := providertest.Answer(first, old)
	entry.Revoked = true
	s.send(providertest.Bag(entry))
	s.send(providertest.Bag()) // the provider may then forget it
	assert.Equal(t, "blocked: ca revoked the certificate; asking again at 2030-01-01T00:05:00Z; check the provider", s.status())
	s.requireServing(old)
	assert.False(t, s.best().Good)

	s.ca = pkitest.Root(t, "rotated", pkitest.Validity{})
	s.requireServing(s.sign())
	assert.Contains(t, s.status(), "active")
	s.jump(time.Hour)
	assert.Equal(t, first, s.newest(), "signing the same request again is enough")
}

func TestSecretsAndRevisionsStayBounded(t *testing.T) {
	t.Parallel()
	s := newShop(t, 2)
	revisions := func() (count int) {
		for _, secret := range s.model.Secrets() {
			count += len(secret.Revisions)
		}
		return count
	}
	for range 50 {
		s.sign()
		assert.Equal(t, 3, revisions(), "the index, one key and the alarm")
		s.jump(61 * day)
	}
	s.sign()
	for range 500 {
		require.Empty(t, s.fire("update-status").Writes)
	}
}

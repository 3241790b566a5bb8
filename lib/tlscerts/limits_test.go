package tlscerts_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/internal/testing/tooltest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// The cap is for the simulated controller too, which keeps copies of a databag.
const memoryCap = 512 << 20

// filled returns a list of 15 MiB: copies of entry, and then last.
func filled(entry, last string) string {
	return "[" + strings.Repeat(entry+",", (15<<20)/(len(entry)+1)) + last + "]"
}

func encoded(t *testing.T, entry providertest.Entry) string {
	text, err := json.Marshal(entry)
	require.NoError(t, err)
	return string(text)
}

func TestNoAnswerTakesMuchMemory(t *testing.T) {
	if !tooltest.UnderMemoryCap(t, memoryCap) {
		return
	}
	s := newShop(t, 1)
	s.send(juju.Databag{"certificates": filled("{}", "{}")})
	assert.Contains(t, s.status(), "blocked: ca gave an unusable answer: certificates has more than 20000 entries")

	s.send(juju.Databag{"certificates": "[]", "request_errors": filled("{}", "{}")})
	assert.Contains(t, s.status(), "waiting for ca to sign")

	chain := s.ca.Sign(t, s.newest(), s.valid(lifetime))
	long := providertest.Answer(s.newest(), chain)
	long.Chain = make([]string, 40_000)
	s.send(juju.Databag{"certificates": filled(encoded(t, long), "{}"), "request_errors": ""})
	assert.Contains(t, s.status(), "the chain is over the limit")

	other := pkitest.Request(t, pkitest.Key(t), "other.example")
	others := encoded(t, providertest.Answer(other, s.ca.Sign(t, other, s.valid(lifetime))))
	s.send(juju.Databag{"certificates": filled(others, encoded(t, providertest.Answer(s.newest(), chain)))})
	s.requireServing(chain)
}

func TestNoRequestTakesMuchMemory(t *testing.T) {
	if !tooltest.UnderMemoryCap(t, memoryCap) {
		return
	}
	r := newProviderRig(t, 1)
	requirer := providertest.Play(t, r.model, "shop", "requires: {certificates: tls-certificates}")
	relation, err := r.model.Integrate("shop", "provider")
	require.NoError(t, err)
	require.NoError(t, relation.SetAppData(requirer, juju.Databag{"certificate_signing_requests": filled("{}", "{}")}))
	_, err = r.controller.Settle(t.Context())
	require.NoError(t, err)
	assert.Contains(t, r.provider.Leader().Info().Status.Message, "certificate_signing_requests has more than 20000 entries")
}

func TestAListThatIsCutOffOrRunsOnIsNoList(t *testing.T) {
	t.Parallel()
	s := newShop(t, 1)
	entry := encoded(t, providertest.Answer(s.newest(), s.ca.Sign(t, s.newest(), s.valid(lifetime))))
	for _, list := range []string{"[" + entry, "[" + entry + ",]", "[" + entry + "]]", "[" + entry + "}", "[" + entry + entry + "]", entry} {
		s.send(juju.Databag{"certificates": list})
		assert.Contains(t, s.status(), "certificates is not a JSON list")
	}
	s.send(juju.Databag{"certificates": " [\n" + entry + "\n]\n"})
	assert.True(t, s.best().Good)
}

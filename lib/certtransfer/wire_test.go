package certtransfer

import (
	"crypto/x509"
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/wiretest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

func root(t pkitest.T, name string) *x509.Certificate {
	return pkitest.Root(t, name, pkitest.Validity{}).Chain.Top()
}

func TestOurDataMeetsTheSchemas(t *testing.T) {
	t.Parallel()
	a, b := root(t, "a"), root(t, "b")
	v0, v1, err := encode([]*x509.Certificate{a, b, a})
	require.NoError(t, err)
	assert.NoError(t, wiretest.Validate(t, "certificate_transfer-v0-provider", v0))

	app := map[string]json.RawMessage{}
	for key, value := range v1 {
		app[key] = json.RawMessage(value)
	}
	text, err := json.Marshal(app)
	require.NoError(t, err)
	assert.NoError(t, wiretest.Validate(t, "certificate_transfer-v1-provider", map[string]string{"app": string(text)}))
}

func TestOrderAndRepeatsDoNotChangeTheData(t *testing.T) {
	t.Parallel()
	a, b := root(t, "a"), root(t, "b")
	v0, v1, err := encode([]*x509.Certificate{a, b})
	require.NoError(t, err)
	otherV0, otherV1, err := encode([]*x509.Certificate{b, a, b})
	require.NoError(t, err)
	assert.Equal(t, v0, otherV0)
	assert.Equal(t, v1, otherV1)

	trusted, err := pki.ParseCertificates(v0[caKey])
	require.NoError(t, err)
	assert.ElementsMatch(t, []*x509.Certificate{a, b}, trusted, "ca alone holds every root")
}

func TestEverySpellingOfAValueIsRead(t *testing.T) {
	t.Parallel()
	cert := root(t, "a")
	text := pki.EncodeCertificates(cert)
	for name, value := range map[string]string{
		"raw":                   text,
		"CRLF":                  strings.ReplaceAll(text, "\n", "\r\n"),
		"quoted":                strconv.Quote(text),
		"in a list":             "[" + strconv.Quote(text) + "]",
		"beside empty elements": `["", null, ` + strconv.Quote(text) + "]",
	} {
		got, err := decode(juju.Databag{caKey: value, chainKey: "[]", certificateKey: "null"}, caKey, certificateKey, chainKey)
		require.NoError(t, err, name)
		assert.Equal(t, []*x509.Certificate{cert}, got, name)
	}
}

func TestSizeIsLimitedBothWays(t *testing.T) {
	t.Parallel()
	_, err := decode(juju.Databag{caKey: strings.Repeat(" ", maxValue+1)}, caKey)
	assert.ErrorContains(t, err, "ca is 1048577 bytes long; the limit is 1048576")
	_, _, err = encode([]*x509.Certificate{{Raw: make([]byte, maxValue)}})
	assert.ErrorContains(t, err, "the limit is 1048576")
}

func FuzzDecode(f *testing.F) {
	text := pki.EncodeCertificates(root(f, "a"))
	f.Add(text)
	f.Add("[" + strconv.Quote(text) + "]")
	f.Add(`{"a": 1}`)
	f.Fuzz(func(t *testing.T, value string) {
		certs, err := decode(juju.Databag{caKey: value}, caKey)
		if err != nil {
			require.ErrorIs(t, err, errors.NotValid)
			require.NotContains(t, err.Error(), "\n")
			return
		}
		_, v1, err := encode(certs)
		require.NoError(t, err)
		again, err := decode(v1, certificatesKey)
		require.NoError(t, err)
		require.Equal(t, pki.EncodeCertificates(canonical(certs)...), pki.EncodeCertificates(again...))
	})
}

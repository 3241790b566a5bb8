package keystore_test

import (
	"crypto/x509"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

func TestTruststoresHoldEveryRoot(t *testing.T) {
	t.Parallel()
	pair := pkitest.Root(t, "root", always).Issue(t, always, "example.com")
	before := build(t, pair, password, nil)
	pair.OtherRoots = []*x509.Certificate{pkitest.Root(t, "successor", always).Chain[0]}
	after := build(t, pair, password, before)
	assert.Equal(t, []string{"truststore.jks", "truststore.p12"}, changed(before, after))
	assert.Empty(t, changed(after, build(t, pair, password, after)))

	for _, name := range changed(before, after) {
		listing, err := keytool(t, after[name], password, "-list", "-rfc")
		require.NoError(t, err, listing)
		listed, err := pki.ParseCertificates(listing)
		require.NoError(t, err)
		assert.ElementsMatch(t, pair.Authorities(), listed, name)
	}
}

func TestARootThatGoCannotParseChangesNoFile(t *testing.T) {
	t.Parallel()
	root := pkitest.Root(t, "root", always)
	pair := root.Issue(t, always, "example.com")
	pair.Chain[1] = pkitest.Alter(t, pair.Chain[1], root.Key, pkitest.NegativeSerial)
	files := build(t, pair, password, nil)
	assert.Empty(t, changed(files, build(t, pair, password, files)))
	assert.Equal(t, allFiles, changed(files, build(t, pair, "another password", files)))
}

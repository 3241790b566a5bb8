package pki_test

import (
	"crypto/x509"
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/tooltest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

func TestNoSecretTakesMuchMemory(t *testing.T) {
	if !tooltest.UnderMemoryCap(t, 384<<20) {
		return
	}
	const mebibyte = 1 << 20
	fill := func(text string) string { return strings.Repeat(text, (mebibyte-8)/len(text)) }
	root, key := pkitest.Root(t, "root", always), pkitest.Key(t)
	leaf := func() string {
		return root.Certify(t, x509.Certificate{DNSNames: []string{"a.test"}}, key.Public(), always)[:1].PEM()
	}
	leaves, namesakes := "", leaf()
	for range 300 {
		leaves += leaf()
	}
	for range 15 {
		namesakes += root.Certify(t, pkitest.CATemplate("root"), pkitest.HugeKey(pki.MaxRSABits), always)[:1].PEM()
	}
	for name, c := range map[string]struct{ text, want string }{
		"too large":          {strings.Repeat("x", 15*mebibyte), "larger than 1024 KiB"},
		"empty blocks":       {fill("-BEGIN"), "not a certificate"},
		"empty elements":     {"\x30\x83\x0f\xff\xf8" + fill("\x30\x00"), "not PEM"},
		"unending nesting":   {fill("\x30\x80"), "not PEM"},
		"many leaves":        {leaves, "too many certificates"},
		"many large issuers": {namesakes, "too many certificates"},
	} {
		_, err := pki.Criteria{Purpose: pki.ForServer, Now: start()}.ParseSecret(map[string]string{"tls-crt": c.text, "tls-key": pkitest.KeyPEM(t, key)})
		require.ErrorIs(t, err, errors.NotValid, name)
		assert.ErrorContains(t, err, c.want, name)
		_, err = pki.Criteria{}.ParseSecret(map[string]string{"pfx": c.text})
		require.ErrorIs(t, err, errors.NotValid, name)
	}
}

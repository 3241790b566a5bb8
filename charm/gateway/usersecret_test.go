package gateway

import (
	"crypto/x509"
	"encoding/pem"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

func (w *world) ownPair(names ...string) jujutest.SecretContent {
	pair := w.ca.Issue(w, pkitest.From(w.controller.Now(), 365*day), names...)
	return jujutest.SecretContent{"tls-crt": pair.Chain.PEM(), "tls-key": pkitest.KeyPEM(w, pair.Key)}
}

// useSecret adds and grants a user secret, named after the option that it sets.
func (w *world) useSecret(option string, content jujutest.SecretContent) {
	w.Helper()
	uri, err := w.model.AddSecret(option, content)
	require.NoError(w, err)
	require.NoError(w, w.model.GrantSecret(option, w.app))
	w.configure(settings{option: uri})
}

func (w *world) updateSecret(option string, content jujutest.SecretContent) {
	w.Helper()
	require.NoError(w, w.model.UpdateSecret(option, content))
	w.settle()
}

func TestAPastedPairGivesTheSameSecret(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	key, err := pki.RSA2048.Generate()
	require.NoError(t, err)
	chain := w.ca.Intermediate(t, "middle", pkitest.Validity{}).Sign(t, pkitest.Request(t, key, "shop.example"), pkitest.From(epoch(), 365*day))
	w.useSecret("tls-secret-id", jujutest.SecretContent{"tls-crt": chain.PEM(), "tls-key": pkitest.KeyPEM(t, key)})
	assert.Equal(t, "active: serving HTTPS; certificate for shop.example from tls-secret-id, valid until 2031-01-01T00:00:00Z", w.status())

	w.writes()
	for _, pasted := range []jujutest.SecretContent{
		{"tls-crt": strings.ReplaceAll(pki.EncodeCertificates(chain[2], chain[0], chain[1]), "\n", "\r\n"), "tls-key": "\ufeff  " + pkitest.KeyPEM(t, key)},
		{"tls-crt": chain[:1].PEM(), "ca-crt": chain[1:].PEM(), "tls-key": strings.ReplaceAll(pkitest.KeyPEM(t, key), "\n", `\n`)},
	} {
		w.updateSecret("tls-secret-id", pasted)
		assert.Contains(t, w.status(), "active")
		assert.Empty(t, w.writes())
	}

	w = newWorld(t, 1, nil)
	w.useSecret("tls-secret-id", jujutest.SecretContent{"tls-crt": chain[:1].PEM(), "tls-key": pkitest.KeyPEM(t, key)})
	assert.Contains(t, w.status(), "active", "a publicly signed certificate needs no CA")
	assert.NotContains(t, w.secret().Data, "ca.crt")
}

func TestBadInputIsNamedAndNeverReplacesAWorkingPair(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 2, settings{"csr-domain-name": "*.example.com example.com"})
	good := w.ownPair("*.example.com", "example.com")
	w.useSecret("tls-secret-id", good)
	w.secure() // a standby must not take over from a pair that works
	from := func(pair pki.Pair) jujutest.SecretContent {
		return jujutest.SecretContent{"tls-crt": pair.Chain.PEM(), "tls-key": pkitest.KeyPEM(t, pair.Key)}
	}
	key := pkitest.Key(t)
	w.writes()
	for want, bad := range map[string]jujutest.SecretContent{
		"tls-key.* encrypted":                     {"tls-crt": good["tls-crt"], "tls-key": string(pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: []byte("hidden")}))},
		"tls-key.* another certificate":           {"tls-crt": good["tls-crt"], "tls-key": w.ownPair("x.example")["tls-key"]},
		"swap them":                               {"tls-crt": good["tls-key"], "tls-key": good["tls-crt"]},
		"has the keys cert, key; it needs":        {"cert": good["tls-crt"], "key": good["tls-key"]},
		"tls-crt does not cover example.com;":     w.ownPair("*.example.com"),
		"tls-crt expired at 2029-12-31":           from(w.ca.Issue(t, pkitest.From(epoch().Add(-2*day), day), "example.com")),
		"tls-crt is not valid until 2030-01-03":   from(w.ca.Issue(t, pkitest.From(epoch().Add(2*day), day), "example.com")),
		"tls-crt has an issuer that expired":      from(w.ca.Intermediate(t, "old", pkitest.From(epoch().Add(-2*day), day)).Issue(t, pkitest.Validity{}, "example.com")),
		"tls-crt has no subject alternative name": from(pki.Pair{Key: key, Chain: w.ca.Certify(t, x509.Certificate{}, key.Public(), pkitest.Validity{})}),
	} {
		w.updateSecret("tls-secret-id", bad)
		assert.Regexp(t, "^blocked: tls-secret-id: .*"+want, w.status())
		assert.Empty(t, w.writes(), want)
	}
	for _, entry := range w.model.Log(0) {
		assert.NotContains(t, entry.Message, strings.Split(good["tls-key"], "\n")[1])
	}

	next := w.ownPair("*.example.com", "example.com")
	w.updateSecret("tls-secret-id", next)
	assert.Equal(t, next["tls-crt"], string(w.secret().Data["tls.crt"]))
}

func TestASecretGrantedLateIsFoundByTheNextHook(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	w.secure()
	uri, err := w.model.AddSecret("own", w.ownPair("shop.example"))
	require.NoError(t, err)
	w.configure(settings{"tls-secret-id": uri})
	assert.Contains(t, w.status(), "blocked: tls-secret-id: the secret is not granted or does not exist; run: juju grant-secret "+uri+" gateway-tls")
	require.NoError(t, w.model.GrantSecret("own", w.app))
	w.fire("update-status")
	assert.Contains(t, w.status(), "active: serving HTTPS; certificate for shop.example from tls-secret-id")
	assert.Empty(t, w.fire("config-changed").Writes)
}

func TestTheOperatorIsWarnedBeforeExpiry(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	w.useSecret("tls-secret-id", w.ownPair("shop.example"))
	w.writes()
	w.jump(334 * day)
	assert.NotContains(t, w.status(), "expires soon")
	w.jump(2 * day)
	assert.Contains(t, w.status(), "(expires soon; replace it with juju update-secret)")
	w.jump(30 * day)
	assert.Contains(t, w.status(), "blocked: tls-secret-id: tls-crt expired")
	assert.Empty(t, w.writes())
}

func TestSwitchingBetweenSecretAndRelationLeavesNoGap(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	w.secure()
	related, own := w.secret().Data, w.ownPair("shop.example")
	w.writes()
	w.useSecret("tls-secret-id", own)
	assert.Regexp(t, "^active: serving HTTPS; certificate .* from tls-secret-id, .*; standby: certificate .* from ca", w.status())
	assert.Equal(t, own["tls-crt"], string(w.secret().Data["tls.crt"]))
	w.configure(settings{"tls-secret-id": nil})
	assert.Equal(t, related, w.secret().Data)
	assert.NotContains(t, strings.Join(w.writes(), " "), "DELETE")
}

func TestALostPairNeverOpensPlainText(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	w.useSecret("tls-secret-id", w.ownPair("shop.example"))
	w.updateSecret("tls-secret-id", jujutest.SecretContent{"tls-crt": "oops", "tls-key": "oops"})
	w.cluster.Delete(secretRef)
	for range 2 {
		w.fire("update-status")
		assert.Equal(t, []string{"Gateway kubeflow/istio-gateway-redirect", "VirtualService kubeflow/istio-gateway-redirect"}, w.names())
	}
	w.configure(settings{"tls-secret-id": nil})
	assert.Equal(t, plainStatus, w.status())
}

func TestKeystoresChangeOnlyWithTheirContents(t *testing.T) {
	t.Parallel()
	const option = "keystore-password-secret-id"
	w := newWorld(t, 1, nil)
	provider := w.secure()
	w.useSecret(option, jujutest.SecretContent{"password": "changeit"})
	w.configure(settings{"keystore-formats": "JKS, p12"})
	first := w.secret().Data
	assert.Equal(t, []string{"ca.crt", "keystore.jks", "keystore.p12", "tls.crt", "tls.key", "truststore.jks", "truststore.p12"}, slices.Sorted(maps.Keys(first)))

	w.writes()
	w.app.Leader().ReplacePod()
	w.updateSecret(option, jujutest.SecretContent{"password": "changeit\n"})
	w.updateSecret(option, jujutest.SecretContent{"passphrase": "changeit"})
	assert.Contains(t, w.status(), `blocked: keystore-password-secret-id: the secret has no key "password"`)
	assert.Empty(t, w.writes())

	w.updateSecret(option, jujutest.SecretContent{"password": "changeit"})
	w.jump(61 * day)
	provider.sign()
	assert.NotEqual(t, first["keystore.p12"], w.secret().Data["keystore.p12"])
	assert.Equal(t, first["truststore.p12"], w.secret().Data["truststore.p12"])
	w.configure(settings{"keystore-formats": ""})
	assert.Len(t, w.secret().Data, 3)
}

package e2e

import (
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/tests/rig"
	"github.com/gateway-tls/gateway-tls/tests/rig/need"
)

const password = "correct horse"

func newModelWithKeystores(t *testing.T) model {
	m := newModel(t)
	m.deployGateway("gateway-kind=gateway-api")
	id := m.juju("add-secret", "keystore", "password="+password)
	m.juju("grant-secret", "keystore", "gateway-tls")
	m.juju("config", "gateway-tls", "keystore-formats=jks,pkcs12", "keystore-password-secret-id="+id)
	m.deployIssuer()
	m.await("gateway-tls", "active", "HTTPS")
	return m
}

func TestKeytoolOpensEveryKeystoreInTheSecret(t *testing.T) {
	t.Parallel()
	keytool := need.Program(t, "keytool")
	m := newModelWithKeystores(t)
	caPEM := m.issuerCA()
	ca, err := pki.ParseCertificates(string(caPEM))
	require.NoError(t, err)
	leaf, secret := m.handshake(caPEM), m.secret()

	for name, want := range map[string]struct {
		entry string
		cert  *x509.Certificate
	}{
		"keystore.jks":   {"PrivateKeyEntry", leaf},
		"keystore.p12":   {"PrivateKeyEntry", leaf},
		"truststore.jks": {"trustedCertEntry", ca[0]},
		"truststore.p12": {"trustedCertEntry", ca[0]},
	} {
		file := filepath.Join(t.TempDir(), name)
		require.NoError(t, os.WriteFile(file, secret.Data[name], 0o600))
		listing, err := rig.Output(exec.CommandContext(t.Context(), keytool,
			"-J-Duser.language=en", "-list", "-keystore", file, "-storepass", password))
		require.NoError(t, err, listing)
		assert.Contains(t, listing, want.entry, name)
		assert.Contains(t, listing, fingerprint(want.cert), name)
	}
}

// fingerprint is a certificate's SHA-256 as keytool prints it.
func fingerprint(cert *x509.Certificate) string {
	return strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(cert.Raw)), " ", ":")
}

func TestTwentyRestartsLeaveTheSecretUntouched(t *testing.T) {
	t.Parallel()
	m := newModelWithKeystores(t)
	before := m.secret()
	require.Contains(t, before.Data, "keystore.jks")
	require.Contains(t, before.Data, "keystore.p12")

	for range 20 {
		m.juju("sim", "replace-pod", "gateway-tls/0")
		m.await("gateway-tls", "active", "HTTPS")
	}
	assert.Equal(t, before.Metadata, m.secret().Metadata)

	// The keystores are not simply frozen: a new password rebuilds them.
	m.juju("update-secret", "keystore", "password=battery staple")
	m.await("gateway-tls", "active", "HTTPS")
	after := m.secret()
	assert.NotEqual(t, before.Data["keystore.jks"], after.Data["keystore.jks"])
	assert.Equal(t, before.Data["tls.crt"], after.Data["tls.crt"])
}

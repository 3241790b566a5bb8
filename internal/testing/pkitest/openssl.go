package pkitest

import (
	"crypto/x509"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/tooltest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// Verify asks OpenSSL whether a client that trusts only root would accept the
// PEM chain from a server at the time now. It returns "" or OpenSSL's reason.
func Verify(t testing.TB, chain string, root *x509.Certificate, now time.Time) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "chain"), []byte(chain), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "root"), []byte(pki.EncodeCertificates(root)), 0o600))
	verify := exec.CommandContext(t.Context(), tooltest.Find(t, "openssl", "install OpenSSL"), "verify", "-purpose", "sslserver",
		"-auth_level", "0", "-attime", strconv.FormatInt(now.Unix(), 10), "-trusted", "root", "-untrusted", "chain", "chain")
	verify.Dir = dir
	output, err := verify.CombinedOutput()
	if err == nil {
		return ""
	}
	require.Contains(t, string(output), "verification failed", "openssl gave no verdict: %v", err)
	return strings.TrimSpace(string(output))
}

package issuer_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// askBulky files a request behind a comment that takes six times its size to
// echo, and so leaves no room for the certificate. It writes JSON as Python
// does, with "<" left alone.
func (p peer) askBulky(r request) {
	p.Helper()
	r.CSR = strings.Repeat("<", 30000) + "\n" + r.CSR
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	require.NoError(p, encoder.Encode([]request{r}))
	require.NoError(p, p.relation.SetUnitData(p.app.Units()[0], juju.Databag{"certificate_signing_requests": text.String()}))
	p.settle()
}

// A write to the peer relation wakes the leader, so it would never rest.
func TestACertificateWithNoRoomIsRefusedAndTheCharmSettles(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		issuer  string
		objects int
	}{"its own CA": {"", 0}, "cert-manager": {"Issuer/ca", 1}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBridged(t, 1)
			b.configure(jujutest.Config{"cert-manager-issuer": c.issuer})
			r := b.request("a.test")
			b.app.askBulky(r)
			b.controller.Advance(time.Second)
			assert.Empty(t, b.fire("update-status").Writes)
			assert.Contains(t, b.status(), "0 certificates issued; 1 request refused (app: the relation has no room")

			b.app.ask(r)
			b.app.chain(r)
			assert.Len(t, b.created, c.objects)
		})
	}
}

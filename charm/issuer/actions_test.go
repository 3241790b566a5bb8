package issuer_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGetIssuedCertificates(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	shop, blog, r := w.requirer("shop"), w.requirer("blog"), w.request("a.test", "b.test")
	shop.ask(r)
	blog.ask(w.request("c.test"), w.request("d.test").forCA())
	serial := shop.chain(r).Leaf().SerialNumber.Text(16)

	assert.Equal(t, "2", w.run("get-issued-certificates", nil)["count"])
	assert.Equal(t, params{"count": "1", "certificates": params{serial: params{
		"application": "shop",
		"relation":    fmt.Sprint("certificates:", shop.relation.ID()),
		"names":       "a.test, b.test",
		"issuer":      "SERIALNUMBER=1,CN=tls-issuer",
		"expires":     "2030-04-01T00:00:00Z",
	}}}, w.run("get-issued-certificates", params{"application": " Shop"}))

	one := w.run("get-issued-certificates", params{"serial": serial})["certificates"].(params)[serial].(params)
	assert.Equal(t, shop.chain(r).PEM(), one["chain"])
}

func TestARevokedRequestIsNotSignedAgainUnlessAsked(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	app, r, other := w.requirer("app"), w.request("a.test"), w.request("b.test")
	app.ask(r, other)
	revoked := app.chain(r)
	asOpenSSLPrints := strings.ReplaceAll(fmt.Sprintf("% X", revoked.Leaf().SerialNumber.Bytes()), " ", ":")

	assert.Equal(t, "app", w.run("revoke-certificate", params{"serial": asOpenSSLPrints})["application"])
	w.run("rotate-ca", nil)
	w.wait(2 * time.Hour)
	assert.True(t, app.answer(r).Revoked)
	assert.True(t, revoked.Equal(app.chain(r)))
	assert.False(t, app.answer(other).Revoked)
	assert.Contains(t, w.status(), "1 certificate issued; 1 revoked")

	w.run("revoke-certificate", params{"serial": asOpenSSLPrints, "reissue": true})
	assert.False(t, app.answer(r).Revoked)
	assert.False(t, revoked.Leaf().Equal(app.chain(r).Leaf()))
}

func TestAMistakenActionSaysWhyAndLeavesTheStatus(t *testing.T) {
	t.Parallel()
	w := deploy(t, 2, nil)
	w.settle()
	leader, follower, status := w.issuer.Leader(), w.issuer.Units()[1], w.status()
	require.NotEqual(t, leader, follower)

	assert.Contains(t, w.refused(follower, "rotate-ca", nil), "juju run tls-issuer/leader rotate-ca")
	assert.Contains(t, w.refused(leader, "rotate-ca", params{"delay": "soon"}), "is not a duration")
	assert.Contains(t, w.refused(leader, "rotate-ca", params{"delay": "1h", "distrust-old": true}), "leave out delay")
	assert.Contains(t, w.refused(leader, "revoke-certificate", params{"serial": "xyz"}), "is not a serial number")
	assert.Contains(t, w.refused(leader, "revoke-certificate", params{"serial": "ab"}), "no published certificate")
	assert.Equal(t, status, w.status())
	assert.Equal(t, []string{"ca-key-1"}, w.keys())
}

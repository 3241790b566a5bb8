package e2e

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/tests/jujucli"
	"github.com/gateway-tls/gateway-tls/tests/rig"
)

func TestNoRequestFailsThroughRenewalsALeaderChangeAndAScaleDown(t *testing.T) {
	t.Parallel()
	m := newModel(t)
	// Each certificate lasts an hour, is backdated a minute, and so is due 42 s
	// after signing: the charm's own alarm renews it, and none can expire.
	site := m.deployGatewayOnTraefik("renew-at=0.028")
	prefix := m.deployApplication("shop", "strip-prefix=true")
	m.juju("scale-application", "gateway-tls", "3")
	m.awaitAll(jujucli.HasUnits("gateway-tls", 3))
	m.deployIssuer("certificate-validity=1h")
	m.reach(jujucli.Reports("gateway-tls", "active", regexp.MustCompile("^serving HTTPS")))
	ca, url, want := m.issuerCA(), site.HTTPS(prefix+"/basket"), "200 shop got /basket"
	m.awaitPage(site, url, ca, want)

	stream := site.Stream(url, ca, want)
	defer stream.Stop()
	m.awaitRenewal(stream, "before any change")
	m.juju("sim", "elect", "gateway-tls/2")
	m.reach(jujucli.Leads("gateway-tls", "gateway-tls/2"))
	m.awaitRenewal(stream, "after the election")
	m.juju("scale-application", "gateway-tls", "1")
	m.reach(jujucli.HasUnits("gateway-tls", 1))
	m.awaitRenewal(stream, "after the scale-down")
	stream.Stop()

	require.NoError(t, stream.Err())
	t.Logf("%d requests over %d certificates", stream.Requests(), stream.Certificates())
}

// reach waits for conditions while renewals go on, which may leave no pause.
func (m model) reach(conditions ...jujucli.Condition) {
	m.t.Helper()
	_, err := m.Reach(m.t.Context(), conditions...)
	require.NoError(m.t, err)
}

// awaitRenewal waits until a request is served with a certificate not seen so far.
func (m model) awaitRenewal(stream *rig.Stream, when string) {
	m.t.Helper()
	err := stream.AwaitCertificates(m.t.Context(), stream.Certificates()+1)
	m.reach() // This names a failed hook, which would be the cause of err.
	require.NoError(m.t, err, when)
}

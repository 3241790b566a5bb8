package issuer_test

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

func TestEachRequestBecomesOneCertificateRequest(t *testing.T) {
	t.Parallel()
	b := newBridged(t, 1)
	client, r := b.client(), b.request("a.test")
	b.app.ask(r)

	require.NoError(t, b.handshake(client.trusted(), b.app.chain(r), r.key))
	assert.True(t, b.ca.Chain.Equal(b.app.chain(r)[1:]))
	assert.True(t, b.ca.Chain.Top().Equal(b.root()))
	object := b.object(b.only())
	assert.Equal(t, map[string]string{"group": "cert-manager.io", "kind": "Issuer", "name": "ca"}, object.Spec.IssuerRef)
	assert.Equal(t, "2160h0m0s", object.Spec.Duration)
	assert.Equal(t, "tls-issuer", object.Metadata.Labels["app.kubernetes.io/managed-by"])
	assert.Equal(t, "active: signing through cert-manager's Issuer/ca; 1 certificate issued", b.status())
	assert.Empty(t, b.keys())

	b.cluster.Delete(b.only())
	b.cluster.Requests()
	assert.Empty(t, b.fire("update-status").Writes)
	assert.Len(t, b.cluster.Requests(), 1, "a published certificate needs no object")
}

func TestTheIssuerCanBeSpelledAsKubectlDoes(t *testing.T) {
	t.Parallel()
	b := newBridged(t, 1)
	b.app.ask(b.request("a.test"))
	for text, want := range map[string]string{
		"'clusterissuer / CA'\n":                 "cert-manager.io ClusterIssuer ca",
		"issuers.cert-manager.io/other":          "cert-manager.io Issuer other",
		"AWSPCAIssuer.awspca.cert-manager.io/ca": "awspca.cert-manager.io AWSPCAIssuer ca",
	} {
		b.configure(jujutest.Config{"cert-manager-issuer": text})
		ref := b.object(b.only()).Spec.IssuerRef
		assert.Equal(t, want, ref["group"]+" "+ref["kind"]+" "+ref["name"])
	}
}

func TestAnIssuerThatReturnsNoCA(t *testing.T) {
	t.Parallel()
	b := newBridged(t, 1)
	b.reply = func(object certificateRequest) requestStatus {
		status := b.issuing(object)
		status.CA = nil
		return status
	}
	r := b.request("a.test")
	b.app.ask(r)
	assert.True(t, b.ca.Chain[:1].Equal(b.app.chain(r)[1:]))
}

func TestUsagesFollowTheRequest(t *testing.T) {
	t.Parallel()
	b := newBridged(t, 1)
	b.configure(jujutest.Config{"allow-ca-requests": true})
	with := func(keyUsage byte, purposes ...int) request {
		var template x509.CertificateRequest
		add := func(arc int, value any) {
			der, err := asn1.Marshal(value)
			require.NoError(t, err)
			template.ExtraExtensions = append(template.ExtraExtensions, pkix.Extension{Id: []int{2, 5, 29, arc}, Value: der})
		}
		template.DNSNames = []string{"a.test"}
		if keyUsage != 0 {
			add(15, asn1.BitString{Bytes: []byte{keyUsage}, BitLength: 8})
		}
		var ids []asn1.ObjectIdentifier
		for _, purpose := range purposes {
			ids = append(ids, []int{1, 3, 6, 1, 5, 5, 7, 3, purpose})
		}
		if ids != nil {
			add(37, ids)
		}
		return asRequest(pkitest.RequestFrom(t, pkitest.Key(t), template), nil)
	}
	for name, c := range map[string]struct {
		request request
		want    []string
	}{
		"none asked":          {with(0), []string{"digital signature", "key encipherment", "server auth"}},
		"in the asked order":  {with(0x88, 2, 1), []string{"digital signature", "key agreement", "client auth", "server auth"}},
		"only extended":       {with(0, 2), []string{"client auth"}},
		"only key usage":      {with(0x80), []string{"digital signature"}},
		"a CA":                {with(0).forCA(), []string{"digital signature", "cert sign", "crl sign"}},
		"a CA without saying": {with(0x04), nil},
		"a CA that cannot be": {with(0x80).forCA(), nil},
		"an unknown usage":    {with(0, 99), nil},
		"an OCSP responder":   {with(0x80, 9), nil},
	} {
		b.app.ask(c.request)
		if c.want == nil {
			assert.NotNil(t, b.app.answer(c.request).Denial, name)
			assert.Empty(t, b.cluster.Refs(), name)
			continue
		}
		spec := b.object(b.only()).Spec
		assert.Equal(t, c.want, spec.Usages, name)
		assert.Equal(t, c.request.CA, spec.IsCA, name)
	}
}

func TestPolicyAppliesBeforeCertManager(t *testing.T) {
	t.Parallel()
	b := newBridged(t, 1)
	b.configure(jujutest.Config{"allowed-domains": "a.test", "allow-ca-requests": true})
	outside, ca := b.request("b.test"), b.request("a.test").forCA()
	b.app.ask(outside, ca)
	assert.Contains(t, b.app.denial(outside).Message, "allowed-domains")
	assert.Contains(t, b.app.denial(ca).Message, "cannot confine a CA")
	assert.Empty(t, b.created)
}

func TestEachKindOfWaitHasItsOwnStatusAndEndsUnaided(t *testing.T) {
	t.Parallel()
	for want, waiting := range map[string]reply{
		"waiting: CertificateRequest .* is not approved yet":        saying(),
		"waiting: waiting for Issuer/ca .* no controller has taken": saying(approved()),
		"waiting: waiting for Issuer/ca .* Created Order":           notReady("Pending", "Created Order resource test/x"),
		"waiting: cert-manager's Issuer/ca is not ready: .* Ready":  notReady("Pending", "Referenced issuer does not have a Ready status condition"),
		"waiting: cert-manager's Issuer/ca is not ready: .* secret": notReady("Pending", "Referenced secret test/ca not found"),
		"blocked: cert-manager has no Issuer/ca":                    notReady("Pending", `Referenced "Issuer" not found: issuer.cert-manager.io "ca" not found`),
	} {
		b := newBridged(t, 1)
		r := b.request("a.test")
		b.reply = waiting
		b.app.ask(r)
		b.wait(10 * time.Minute)
		assert.Regexp(t, "^"+want, b.status())
		assert.Zero(t, b.app.answer(r))

		b.reply = b.issuing
		b.respond(b.only())
		b.wait(40 * time.Second)
		b.app.chain(r)
		assert.Len(t, b.created, 1)
	}
}

func TestAQuickAnswerIsPublishedByTheSameHook(t *testing.T) {
	t.Parallel()
	b := newBridged(t, 1)
	r := b.request("a.test")
	b.reply = saying()
	b.app.write(r)
	_, err := b.issuer.Leader().Step(t.Context(), jujutest.OnSleep(func(d time.Duration) {
		b.reply = b.issuing
		if d > 300*time.Millisecond {
			b.respond(b.only())
		}
	}))
	require.NoError(t, err)
	b.app.chain(r)
}

func TestClusterTroubleLosesNothingAndEndsUnaided(t *testing.T) {
	t.Parallel()
	for want, fault := range map[string]kubetest.Fault{
		"blocked: not allowed to .* juju trust tls-issuer": kubetest.Forbidden,
		"waiting: Kubernetes is failing":                   kubetest.Failing,
		"waiting: Kubernetes did not answer":               kubetest.Timeout,
		"waiting: Kubernetes did not answer within":        kubetest.LostReply,
	} {
		for _, writesOnly := range []bool{false, true} {
			b := newBridged(t, 1)
			first, second := b.request("a.test"), b.request("b.test")
			b.app.ask(first)
			before := b.app.chain(first)
			b.cluster.Intercept = func(r kubetest.Request) kubetest.Fault {
				if writesOnly && !r.IsWrite() {
					return kubetest.None
				}
				return fault
			}
			b.app.ask(first, second)
			assert.Regexp(t, "^"+want, b.status())
			assert.True(t, before.Equal(b.app.chain(first)))

			b.cluster.Intercept = nil
			b.wait(2 * time.Hour)
			b.app.chain(second)
			assert.Len(t, b.created, 2)
		}
	}
}

func TestAMissingCRDIsNamed(t *testing.T) {
	t.Parallel()
	b := newBridged(t, 1)
	unserved := requestKind()
	unserved.Versions = nil
	b.cluster.Serve(unserved)
	r := b.request("a.test")
	b.app.ask(r)
	assert.Contains(t, b.status(), "blocked: the cluster does not serve the CRD certificaterequests.cert-manager.io")

	b.cluster.Serve(requestKind())
	b.fire("update-status")
	b.app.chain(r)
}

func TestObjectsGoWithWhatTheyWereFor(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*bridged){
		"request withdrawn":      func(b *bridged) { b.app.write() },
		"relation removed":       func(b *bridged) { require.NoError(b, b.app.relation.Remove()) },
		"relation force-removed": func(b *bridged) { require.NoError(b, b.app.relation.ForceRemove()) },
		"option unset":           func(b *bridged) { b.configure(jujutest.Config{"cert-manager-issuer": nil}) },
		"application removed":    func(b *bridged) { b.issuer.Remove() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBridged(t, 2)
			b.app.ask(b.request("a.test"))
			b.only()
			end(b)
			b.settle()
			assert.Empty(t, b.cluster.Refs())
		})
	}
}

func TestUnitsComingAndGoingOrderNothingTwice(t *testing.T) {
	t.Parallel()
	b := newBridged(t, 2)
	r := b.request("a.test")
	b.reply = saying()
	b.app.ask(r)
	require.NoError(t, b.issuer.SetLeader(b.issuer.Units()[1]))
	require.NoError(t, b.issuer.Scale(1))
	b.wait(time.Minute)
	b.reply = b.issuing
	b.respond(b.only())
	b.wait(time.Minute)
	before := b.app.chain(r)

	for _, app := range []*jujutest.Application{b.issuer, b.app.app} {
		for _, units := range []int{0, 1} {
			require.NoError(t, app.Scale(units))
			b.wait(time.Minute)
		}
	}
	b.app.ask(r)
	assert.True(t, before.Equal(b.app.chain(r)))
	assert.Len(t, b.created, 1)
}

func TestChangingTheBackEndKeepsEveryHandshakeWorking(t *testing.T) {
	t.Parallel()
	b := newBridged(t, 1)
	b.configure(jujutest.Config{"cert-manager-issuer": nil})
	require.NoError(t, b.app.relation.Remove())
	b.app.app.Remove()
	b.settle()
	v := b.watch()
	own := v.top()

	b.reply = denying()
	b.configure(jujutest.Config{"cert-manager-issuer": "Issuer/ca"})
	b.wait(10 * time.Second)
	assert.Regexp(t, `^blocked: .* was denied: .* \(and 1 more\)`, b.status())
	assert.True(t, own.Equal(v.top()))

	b.reply = b.issuing
	b.wait(3 * time.Minute)
	assert.True(t, b.ca.Chain.Top().Equal(v.top()))

	b.configure(jujutest.Config{"cert-manager-issuer": nil})
	assert.True(t, own.Equal(v.top()))
	b.cluster.Requests()
	b.fire("update-status")
	assert.Empty(t, b.cluster.Requests())
}

func TestReissueOrdersOneNewCertificate(t *testing.T) {
	t.Parallel()
	b := newBridged(t, 1)
	r := b.request("a.test")
	b.app.ask(r)
	first := b.app.chain(r).Leaf()
	b.run("revoke-certificate", params{"serial": first.SerialNumber.Text(16)})
	b.wait(2 * time.Hour)
	assert.True(t, b.app.answer(r).Revoked)
	assert.Len(t, b.created, 1)

	b.run("revoke-certificate", params{"serial": first.SerialNumber.Text(16), "reissue": true})
	assert.False(t, first.Equal(b.app.chain(r).Leaf()))
	assert.Len(t, b.created, 2)
	b.only()
}

func TestManyRequestsAreFiledOverSeveralHooks(t *testing.T) {
	t.Parallel()
	b := newBridged(t, 1)
	b.app.write(manyRequests(b.world, 130)...)
	signAll(b.app)
	assert.Len(t, b.created, 100)
	b.wait(time.Minute)
	assert.Contains(t, b.status(), "130 certificates issued")
}

package gateway

import (
	"crypto/tls"
	"crypto/x509"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

func TestTheIstioGatewayFollowsTheCertificate(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	assert.Equal(t, plainStatus, w.status())
	assert.JSONEq(t, `{"selector": {"istio": "ingressgateway"},
		"servers": [{"hosts": ["*"], "port": {"name": "http", "number": 8080, "protocol": "HTTP"}}]}`, w.spec(istioGatewayRef))

	provider := w.provider("ca")
	assert.Equal(t, "waiting: waiting for ca to sign the request for shop.example", w.status())
	assert.Empty(t, w.writes()[1:], "only the first Gateway has been written")

	provider.sign()
	assert.Equal(t, "active: serving HTTPS; certificate for shop.example from ca, valid until 2030-04-01T00:00:00Z", w.status())
	assert.Equal(t, []string{
		"PATCH Secret kubeflow/istio-gateway-gateway-secret", "PATCH Gateway kubeflow/istio-gateway",
		"PATCH Gateway kubeflow/istio-gateway-redirect", "PATCH VirtualService kubeflow/istio-gateway-redirect",
	}, w.writes())
	assert.JSONEq(t, `{"selector": {"istio": "ingressgateway"}, "servers": [{"hosts": ["*"],
		"port": {"name": "https", "number": 8443, "protocol": "HTTPS"},
		"tls": {"mode": "SIMPLE", "credentialName": "istio-gateway-gateway-secret"}}]}`, w.spec(istioGatewayRef))
	assert.JSONEq(t, `{"gateways": ["kubeflow/istio-gateway-redirect"], "hosts": ["*"],
		"http": [{"redirect": {"scheme": "https", "port": 443, "redirectCode": 302}}]}`, w.spec(virtualServiceKind.Ref(namespace, "istio-gateway-redirect")))

	provider.remove()
	assert.Equal(t, []string{
		"PATCH Gateway kubeflow/istio-gateway", "DELETE Gateway kubeflow/istio-gateway-redirect",
		"DELETE VirtualService kubeflow/istio-gateway-redirect", "DELETE Secret kubeflow/istio-gateway-gateway-secret",
	}, w.writes())
	assert.Equal(t, plainStatus, w.status())
}

func TestRemovalLeavesWhatAFreshDeploymentHas(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"istio", "gateway-api", "none"} {
		for _, extra := range []string{"redirect-http", "require-tls"} {
			for _, on := range []bool{true, false} {
				w := newWorld(t, 2, settings{"gateway-kind": kind, extra: on})
				fresh, status := w.objects(), w.status()
				provider := w.secure()
				assert.Equal(t, corev1.SecretTypeTLS, w.secret().Type)

				w.app.Leader().RestartAgent() // so that broken names no application
				w.settle()
				require.NoError(t, provider.Remove())
				for record := (jujutest.Record{}); record.Event.Name != "certificates-relation-broken"; {
					var err error
					record, err = w.app.Leader().Step(t.Context())
					require.NoError(t, err)
				}
				assert.Equal(t, fresh, w.objects(), "%s %s=%t", kind, extra, on)
				assert.Equal(t, status, w.status())
				assert.Zero(t, w.keys())
			}
		}
	}
}

func TestRequireTLSNeverCarriesPlainText(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, settings{"require-tls": true})
	assert.Equal(t, "blocked: require-tls is set and there is no certificate; integrate a certificate provider or set tls-secret-id", w.status())
	assert.Equal(t, []string{"Gateway kubeflow/istio-gateway-redirect", "VirtualService kubeflow/istio-gateway-redirect"}, w.names())

	w.secure()
	w.configure(settings{"redirect-http": false})
	assert.Equal(t, []string{"Gateway kubeflow/istio-gateway", secretRef.String()}, w.names())
	assert.NotContains(t, w.spec(istioGatewayRef), "8080")
	w.configure(settings{"require-tls": false})
	assert.Contains(t, w.spec(istioGatewayRef), "8080")
}

func TestTheSecretVerifiesAgainstTheRootAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	root := w.ca
	w.ca = root.Intermediate(t, "one", pkitest.Validity{}).Intermediate(t, "two", pkitest.Validity{})
	w.secure()
	data := w.secret().Data
	assert.Equal(t, root.Chain.PEM(), string(data["ca.crt"]))

	pair, err := tls.X509KeyPair(data["tls.crt"], data["tls.key"])
	require.NoError(t, err)
	server, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{pair}})
	require.NoError(t, err)
	defer func() { assert.NoError(t, server.Close()) }()
	go func() {
		if conn, err := server.Accept(); err == nil {
			_, _ = conn.Write([]byte("hello")) // the client reports any failure
			_ = conn.Close()
		}
	}()
	client, err := tls.Dial("tcp", server.Addr().String(), &tls.Config{RootCAs: root.Pool(), ServerName: "shop.example", Time: w.controller.Now})
	require.NoError(t, err)
	_ = client.Close()
}

func TestNoFaultOfTheProviderTouchesTheCluster(t *testing.T) {
	t.Parallel()
	for want, fault := range map[string]func(link){
		"active: .*the provider has no units": func(l link) { require.NoError(l.w, l.other.Scale(0)) },
		"active: .*renewal pending":           func(l link) { l.w.jump(61 * day) },
		"blocked: .*expired at 2030-04-01":    func(l link) { l.w.jump(91 * day) },
		"blocked: ca denied the request: no":  func(l link) { l.w.jump(61 * day); l.send(providertest.Denial(l.newest(), "no")) },
		"blocked: ca gave an unusable answer": func(l link) { l.send(juju.Databag{"certificates": "{"}) },
		"blocked: option csr-domain-name":     func(l link) { l.w.configure(settings{"csr-domain-name": "a..b", "default-gateway": "other"}) },
		"blocked: ca revoked the certificate": func(l link) {
			l.send(juju.Databag{"certificates": strings.Replace(l.AppData(l.other)["certificates"], "{", `{"revoked":true,`, 1)})
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, 1, nil)
			provider := w.secure()
			w.writes()
			fault(provider)
			w.settle()
			assert.Regexp(t, want, w.status())
			assert.Empty(t, w.writes())

			provider.remove()
			assert.False(t, w.exists(secretRef), "removal outranks it")
			assert.Equal(t, []string{istioGatewayRef.String()}, w.names())
			assert.Zero(t, w.keys())
		})
	}
}

func TestUnitsComeAndGoAndTheDoorStaysOpen(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 3, nil)
	provider := w.secure()
	request, before := provider.newest(), w.objects()
	w.writes()
	lead := func(i int) { require.NoError(t, w.app.SetLeader(w.app.Units()[i])) }
	scale := func(units int) { require.NoError(t, w.app.Scale(units)) }
	for _, change := range []func(){
		func() { lead(1) }, func() { lead(2) }, func() { scale(2) }, func() { w.app.Leader().ReplacePod() },
		func() { require.NoError(t, w.app.Refresh(loadCharm(t, w.cluster))) }, func() { scale(3) },
	} {
		change()
		w.settle()
		assert.Empty(t, w.writes())
		assert.Equal(t, []*x509.CertificateRequest{request}, provider.requests())
		for _, unit := range w.app.Units() {
			assert.Equal(t, unit == w.app.Leader(), strings.Contains(unit.Info().Status.Message, "serving HTTPS"), unit.Name())
		}
	}

	require.NoError(t, w.app.SetLeader(nil)) // the last to leave need not lead
	scale(0)
	w.settle()
	assert.Empty(t, w.objects())
	scale(1)
	lead(0)
	w.settle()
	assert.Equal(t, before, w.objects())
	assert.Equal(t, []*x509.CertificateRequest{request}, provider.requests())
}

func TestANewLeaderDoesNothingBeforeItStarts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	w.secure()
	require.NoError(t, w.app.Scale(2))
	newcomer := w.app.Units()[1]
	require.NoError(t, w.app.SetLeader(newcomer))
	w.cluster.Requests()
	for !newcomer.Info().Started {
		assert.Empty(t, w.cluster.Requests())
		_, err := newcomer.Step(t.Context())
		require.NoError(t, err)
	}
	assert.Empty(t, w.writes())
	assert.Equal(t, 1, w.keys())
}

func TestProvidersAreSwappedWithOneWrite(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	first := w.secure()
	second := w.provider("next")
	w.writes()
	chain := second.sign()
	assert.Regexp(t, "^active: serving HTTPS; certificate .* from ca, .*; standby: certificate .* from next", w.status())
	assert.Empty(t, w.writes())

	first.remove()
	assert.Equal(t, chain.PEM(), string(w.secret().Data["tls.crt"]))
	assert.NotContains(t, strings.Join(w.writes(), " "), "DELETE")
	assert.Equal(t, 1, w.keys())
}

func TestASuspendedRelationIsRemovedAndComesBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 2, nil)
	far, err := w.controller.AddModel("far", jujutest.ModelConfig{})
	require.NoError(t, err)
	w.played["ca"] = providertest.Deploy(t, far, "ca")
	url, err := w.played["ca"].Offer("ca", "certificates")
	require.NoError(t, err)
	require.NoError(t, w.model.Consume(url, "ca"))
	provider := w.secure()
	old := w.secret().Data["tls.key"]

	require.NoError(t, provider.Suspend())
	w.settle()
	assert.Equal(t, plainStatus, w.status())
	assert.Zero(t, w.keys())

	require.NoError(t, provider.Resume())
	w.settle()
	provider.sign()
	assert.NotEqual(t, old, w.secret().Data["tls.key"])

	require.NoError(t, provider.Strand())
	w.fire("update-status")
	assert.Equal(t, plainStatus, w.status())
	assert.False(t, w.exists(secretRef))
}

func TestASettledHookWritesNothingAndAsksLittle(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"istio", "gateway-api", "none"} {
		w := newWorld(t, 1, settings{"gateway-kind": kind})
		w.secure()
		w.cluster.Requests()
		assert.LessOrEqual(t, len(w.fire("update-status").Calls), 18)
		assert.LessOrEqual(t, len(w.cluster.Requests()), 10)
		for range 20 {
			for _, hook := range []string{"start", "config-changed", "upgrade-charm", "leader-elected", "update-status"} {
				require.Empty(t, w.fire(hook).Writes, hook)
			}
		}
		assert.Empty(t, w.writes())
	}
}

func TestNamesComeFromTheAddress(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("a", 40) + "-1234567890.eu-west-1.elb.example.com"
	for want, addresses := range map[string][]corev1.LoadBalancerIngress{
		"192.0.2.10":             {{IP: "192.0.2.10"}},
		long:                     {{Hostname: strings.ToUpper(long), IP: "192.0.2.10"}},
		"192.0.2.1, 2001:db8::1": {{IP: "2001:0DB8:0::1"}, {IP: "192.0.2.1"}},
	} {
		w := newWorld(t, 1, settings{"csr-domain-name": ""})
		w.putService(serviceRef)
		provider := w.provider("ca")
		assert.Contains(t, w.status(), "Service kubeflow/istio-ingressgateway-workload has no address to certify yet")
		assert.Empty(t, provider.requests())

		w.putService(serviceRef, addresses...)
		w.jump(time.Minute)
		assert.Equal(t, want, pki.RequestNames(provider.newest()).String())
		provider.sign()

		w.putService(serviceRef) // an address that goes away is no reason to change
		w.fire("update-status")
		assert.Contains(t, w.status(), "active: serving HTTPS")
		assert.Len(t, provider.requests(), 1)
	}
}

func TestGatewayAPINamesComeFromItsStatus(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, settings{"csr-domain-name": "", "gateway-kind": "gateway-api"})
	provider := w.provider("ca")
	w.cluster.Put(apiGatewayRef, map[string]any{"status": map[string]any{"addresses": []map[string]string{
		{"type": "Hostname", "value": "lb.example"}, {"type": "NamedAddress", "value": "pool"},
	}}})
	w.jump(time.Minute)
	assert.Equal(t, "lb.example", pki.RequestNames(provider.newest()).String())
}

func TestStateFromANewerReleaseBlocksAndIsLeftAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	w.secure()
	meta := w.secret().ObjectMeta
	meta.Annotations["gateway-tls.github.io/format"] = "2"
	w.cluster.Put(secretRef, metav1.PartialObjectMetadata{ObjectMeta: meta})
	w.writes()
	w.configure(settings{"default-gateway": "other"})
	assert.Contains(t, w.status(), `blocked: Secret kubeflow/istio-gateway-gateway-secret was written in format "2" by a newer release`)
	assert.Empty(t, w.writes())
}

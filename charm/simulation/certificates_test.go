package simulation

import (
	"crypto"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/gateway-tls/gateway-tls/charm/gateway"
	"github.com/gateway-tls/gateway-tls/charm/issuer"
	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// deployment is gateway-tls keeping a Secret for a.example, with nothing going
// wrong but the certificates that it is given.
type deployment struct {
	*testing.T
	controller *jujutest.Controller
	model      *jujutest.Model
	cluster    *kubetest.Server
	gateway    *jujutest.Application
	// trust is the relation on the gateway's send-ca-cert.
	trust *jujutest.Relation
	// ca is an intermediate, and issues the pair that works before each test's own.
	ca pkitest.CA
}

func newDeployment(t *testing.T) *deployment {
	t.Parallel()
	d := &deployment{T: t, cluster: kubetest.New(), ca: pkitest.Root(t, "root", pkitest.Validity{}).Intermediate(t, "issuing", pkitest.Validity{})}
	var err error
	d.controller, err = jujutest.NewController(jujutest.Options{Start: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, d.controller.Close()) })
	d.model, err = d.controller.AddModel(namespace, jujutest.ModelConfig{})
	require.NoError(t, err)
	d.gateway = d.deploy(gatewayApp, "../..", gateway.New(d.cluster.Cluster), jujutest.Config{
		"gateway-kind": "none", "csr-domain-name": "a.example", "key-type": "ecdsa-p256", "api-timeout": "10m",
	})
	providertest.Play(t, d.model, truster, linkOf(truster).declared)
	d.trust = d.relate(gatewayApp+":send-ca-cert", truster)
	return d
}

func (d *deployment) deploy(name, dir string, code juju.Charm, config jujutest.Config) *jujutest.Application {
	charm, err := jujutest.NewCharm(os.DirFS(dir), code)
	require.NoError(d, err)
	app, err := d.model.Deploy(charm, jujutest.DeployOptions{Name: name, Config: config})
	require.NoError(d, err)
	return app
}

func (d *deployment) deployIssuer() *jujutest.Application {
	return d.deploy(ownCA, "../issuer", issuer.New(d.cluster.Cluster), nil)
}

func (d *deployment) relate(a, b string) *jujutest.Relation {
	relation, err := d.model.Integrate(a, b)
	require.NoError(d, err)
	d.settle()
	return relation
}

func (d *deployment) settle() {
	_, err := d.controller.Settle(d.Context())
	require.NoError(d, err)
}

// supply puts content into the secret that an option names.
func (d *deployment) supply(app *jujutest.Application, option string, content jujutest.SecretContent) {
	if content["ca-crt"] == "" {
		delete(content, "ca-crt")
	}
	if d.model.UpdateSecret(option, content) != nil {
		uri, err := d.model.AddSecret(option, content)
		require.NoError(d, err)
		require.NoError(d, d.model.GrantSecret(option, app))
		require.NoError(d, app.Configure(jujutest.Config{option: uri}))
	}
	d.settle()
}

func (d *deployment) pem(pair pki.Pair) jujutest.SecretContent {
	return jujutest.SecretContent{"tls-crt": pair.Chain.PEM(), "tls-key": pkitest.KeyPEM(d, pair.Key)}
}

func (d *deployment) files() map[string][]byte {
	var secret corev1.Secret
	require.True(d, d.cluster.Get(kube.Ref{Kind: "Secret", Namespace: namespace, Name: "istio-gateway-gateway-secret"}, &secret), d.gateway.Info().Status)
	return secret.Data
}

// requireServed returns tls.crt, once a proxy has loaded it and a client that
// trusts only root has accepted it.
func (d *deployment) requireServed(root *x509.Certificate) string {
	files := d.files()
	pair, err := tls.X509KeyPair(files["tls.crt"], files["tls.key"])
	require.NoError(d, err)
	for _, der := range pair.Certificate {
		_, err := x509.ParseCertificate(der)
		require.NoError(d, err, "a client in Go parses all that it is sent")
	}
	require.Empty(d, pkitest.Verify(d.T, string(files["tls.crt"]), root, d.controller.Now()))
	return string(files["tls.crt"])
}

func (d *deployment) requireStatus(app *jujutest.Application, name, says string) {
	require.Regexp(d, "^"+name+": ", app.Info().Status.String())
	require.Contains(d, app.Info().Status.Message, says)
}

// sentOf returns what is served of a chain: all but a root with a negative serial number.
func sentOf(chain pki.Chain) string {
	if chain.Top().SerialNumber.Sign() < 0 {
		return chain[:len(chain)-1].PEM()
	}
	return chain.PEM()
}

// sentRoots returns what an application publishes on send-ca-cert.
func (d *deployment) sentRoots(relation *jujutest.Relation, app *jujutest.Application) (roots []string) {
	require.NoError(d, json.Unmarshal([]byte(relation.AppData(app)["certificates"]), &roots))
	for i := range roots {
		roots[i] = strings.TrimSpace(roots[i])
	}
	return roots
}

// requireOutcome judges a bundle that was offered in place of a working chain.
func (d *deployment) requireOutcome(b pkitest.Bundle, working pki.Chain) {
	if b.Chain == nil {
		d.requireStatus(d.gateway, "blocked", b.Says)
		require.Equal(d, working.PEM(), d.requireServed(working.Top()))
		return
	}
	d.requireStatus(d.gateway, "active", b.Says)
	require.Equal(d, sentOf(b.Chain), d.requireServed(b.Root))
	require.Equal(d, pki.EncodeCertificates(b.Trusted...), string(d.files()["ca.crt"]))
	require.ElementsMatch(d, providertest.PEM(b.Trusted...), d.sentRoots(d.trust, d.gateway))

	d.supply(d.gateway, "keystore-password-secret-id", jujutest.SecretContent{"password": "changeit"})
	require.NoError(d, d.gateway.Configure(jujutest.Config{"keystore-formats": "jks"}))
	d.settle()
	for _, root := range b.Trusted {
		require.True(d, strings.Contains(string(d.files()["truststore.jks"]), string(root.Raw)), "the truststore lacks %s", root.Subject)
	}
	d.cluster.Requests()
	record, err := d.gateway.Leader().Fire(d.Context(), jujutest.Hook("update-status"))
	require.NoError(d, err)
	require.Empty(d, record.Writes)
	for _, request := range d.cluster.Requests() {
		require.False(d, request.IsWrite(), "a settled hook wrote %s", request.Ref)
	}
}

// eachBundle runs test once for each bundle, which it makes when it knows the key.
func eachBundle(t *testing.T, leaf x509.Certificate, test func(*deployment, func(crypto.PublicKey) pkitest.Bundle)) {
	t.Parallel()
	for i, named := range pkitest.Bundles(t, leaf, pkitest.Key(t).Public(), time.Now()) {
		t.Run(named.Name, func(t *testing.T) {
			d := newDeployment(t)
			test(d, func(key crypto.PublicKey) pkitest.Bundle { return pkitest.Bundles(t, leaf, key, d.controller.Now())[i] })
		})
	}
}

func serverTemplate() x509.Certificate { return x509.Certificate{DNSNames: []string{"a.example"}} }

func TestBundlesAsTheOperatorsOwnCertificate(t *testing.T) {
	eachBundle(t, serverTemplate(), func(d *deployment, bundle func(crypto.PublicKey) pkitest.Bundle) {
		working, key := d.ca.Issue(d, pkitest.Validity{}, "a.example"), pkitest.Key(d)
		d.supply(d.gateway, "tls-secret-id", d.pem(working))
		b := bundle(key.Public())
		d.supply(d.gateway, "tls-secret-id", jujutest.SecretContent{"tls-crt": b.Crt, "ca-crt": b.CA, "tls-key": pkitest.KeyPEM(d, key)})
		d.requireOutcome(b, working.Chain)
	})
}

func TestBundlesAsAProvidersAnswer(t *testing.T) {
	eachBundle(t, serverTemplate(), func(d *deployment, bundle func(crypto.PublicKey) pkitest.Bundle) {
		provider := providertest.Deploy(d, d.model, rogue)
		relation := d.relate(gatewayApp+":certificates", rogue)
		first := providertest.Requests(d, relation)[0]
		working := d.ca.Sign(d, first, pkitest.From(d.controller.Now(), 10*time.Hour))
		require.NoError(d, relation.SetAppData(provider, providertest.Bag(providertest.Answer(first, working))))
		d.settle()
		d.controller.Advance(7 * time.Hour)
		d.settle()

		renewal := providertest.Requests(d, relation)[1]
		b := bundle(renewal.PublicKey)
		answer := providertest.Entry{CSR: pki.EncodeRequest(renewal), Certificate: b.Crt, CA: b.CA}
		require.NoError(d, relation.SetAppData(provider, providertest.Bag(providertest.Answer(first, working), answer)))
		d.settle()
		d.requireOutcome(b, working)
	})
}

func TestBundlesAsAnImportedCA(t *testing.T) {
	eachBundle(t, pkitest.CATemplate("imported"), func(d *deployment, bundle func(crypto.PublicKey) pkitest.Bundle) {
		signer, key := d.deployIssuer(), pkitest.Key(d)
		b := bundle(key.Public())
		d.supply(signer, "ca-secret-id", jujutest.SecretContent{"tls-crt": b.Crt, "ca-crt": b.CA, "tls-key": pkitest.KeyPEM(d, key)})
		trust := d.relate(ownCA+":send-ca-cert", truster)
		d.relate(gatewayApp+":certificates", ownCA+":certificates")
		require.Contains(d, signer.Info().Status.Message, b.Says)
		if b.Chain == nil {
			return
		}
		d.requireStatus(signer, "active", "")
		d.requireStatus(d.gateway, "active", "")
		require.True(d, strings.HasSuffix(d.requireServed(b.Root), sentOf(b.Chain)), "the CA's whole chain is served")
		require.ElementsMatch(d, providertest.PEM(b.Trusted...), d.sentRoots(trust, signer))
	})
}

func TestBinaryFilesReachBothCharms(t *testing.T) {
	d := newDeployment(t)
	files := func(pair pki.Pair) map[string]jujutest.SecretContent {
		pfx, err := pkcs12.Modern.Encode(pair.Key, pair.Chain[0], pair.Chain[1:], "sesame")
		require.NoError(t, err)
		return map[string]jujutest.SecretContent{
			"pfx":           {"pfx": string(pfx), "password": "sesame"},
			"pfx in base64": {"pfx": base64.StdEncoding.EncodeToString(pfx), "password": "sesame\n"},
			"p7b":           {"tls-crt": string(pkitest.PKCS7(t, pair.Chain...)), "tls-key": pkitest.KeyPEM(t, pair.Key)},
		}
	}
	forms := []string{"pfx", "pfx in base64", "p7b"}
	signer := d.deployIssuer()
	d.relate(gatewayApp+":certificates", ownCA+":certificates")
	for _, form := range forms {
		ca := d.ca.Intermediate(t, form, pkitest.Validity{})
		d.supply(signer, "ca-secret-id", files(ca.Pair)[form])
		d.requireStatus(signer, "active", `imported CA "`+form+`"`)
	}
	for _, form := range forms {
		pair := d.ca.Issue(t, pkitest.Validity{}, "a.example")
		d.supply(d.gateway, "tls-secret-id", files(pair)[form])
		assert.Equal(t, pair.Chain.PEM(), d.requireServed(pair.Chain.Top()), form)
	}
}

func TestAnEd25519LeafIsServedWithANote(t *testing.T) {
	d := newDeployment(t)
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	chain := d.ca.Certify(t, serverTemplate(), key.Public(), pkitest.Validity{})
	d.supply(d.gateway, "tls-secret-id", d.pem(pki.Pair{Key: key, Chain: chain}))
	assert.Equal(t, chain.PEM(), d.requireServed(chain.Top()))
	d.requireStatus(d.gateway, "active", "browsers refuse Ed25519")
}

func TestASubjectIsCertifiedAsTypedOrRefusedAtOnce(t *testing.T) {
	d := newDeployment(t)
	d.deployIssuer()
	relation := d.relate(gatewayApp+":certificates", ownCA+":certificates")
	configure := func(subject string) {
		require.NoError(t, d.gateway.Configure(jujutest.Config{"csr-subject": subject}))
		d.settle()
	}
	for typed, want := range map[string]string{ // RFC 4514 writes the last field first
		"O=Example,OU=Platform,OU=Web": "CN=a.example,OU=Web,OU=Platform,O=Example",
		"DC=com,DC=example":            "CN=a.example,0.9.2342.19200300.100.1.25=example,0.9.2342.19200300.100.1.25=com",
	} {
		configure(typed)
		chain, err := pki.ParseCertificates(string(d.files()["tls.crt"]))
		require.NoError(t, err)
		var subject pkix.RDNSequence
		_, err = asn1.Unmarshal(chain[0].RawSubject, &subject)
		require.NoError(t, err)
		assert.Equal(t, want, strings.NewReplacer("#13076578616d706c65", "example", "#1303636f6d", "com").Replace(subject.String()))
	}

	before, filed := d.files(), providertest.Requests(t, relation)
	configure(strings.Repeat("OU="+strings.Repeat("x", 60)+",", 2000))
	d.requireStatus(d.gateway, "blocked", "csr-subject: the subject is longer than 4096 bytes")
	assert.Equal(t, before, d.files())
	assert.Subset(t, filed, providertest.Requests(t, relation))
}

func TestTheIssuerCertifiesAHostThatIsOnlyACommonName(t *testing.T) {
	d := newDeployment(t)
	signer := d.deployIssuer()
	requirer := providertest.Play(t, d.model, web, "requires: {certificates: tls-certificates}")
	relation := d.relate(web, ownCA+":certificates")
	request := pkitest.RequestFrom(t, pkitest.Key(t), x509.CertificateRequest{Subject: pkix.Name{CommonName: "web.example"}})
	filed, err := json.Marshal([]map[string]string{{"certificate_signing_request": pki.EncodeRequest(request)}})
	require.NoError(t, err)
	require.NoError(t, relation.SetAppData(requirer, juju.Databag{"certificate_signing_requests": string(filed)}))
	d.settle()

	var answers []providertest.Entry
	require.NoError(t, json.Unmarshal([]byte(relation.AppData(signer)["certificates"]), &answers))
	require.Len(t, answers, 1)
	leaf, err := pki.ParseCertificates(answers[0].Certificate)
	require.NoError(t, err)
	assert.NoError(t, leaf[0].VerifyHostname("web.example"))
}

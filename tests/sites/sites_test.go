package sites

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/tests/rig"
	"github.com/gateway-tls/gateway-tls/tests/rig/need"
)

const notFound = "404 404 page not found"

// keepsServing waits for more requests of each stream, and requires that none has failed.
func (d *door) keepsServing(streams ...*rig.Stream) {
	d.Helper()
	for _, s := range streams {
		require.NoError(d, s.AwaitRequests(d.Context(), s.Requests()+10))
	}
}

// keys returns the labels of the charm's Juju secrets that hold a private key.
func (d *door) keys() (labels []string) {
	for _, secret := range d.model.Secrets() {
		if secret.Revisions[0].Content["private-key"] != "" {
			labels = append(labels, secret.Label)
		}
	}
	return labels
}

// secrets returns each Kubernetes Secret as name@version.
func (d *door) secrets() []string {
	const format = "jsonpath={range .items[*]}{.metadata.name}@{.metadata.resourceVersion} {end}"
	return strings.Fields(d.kubectl("get", "secrets", "--namespace", d.model.Name(), "--output", format))
}

func TestThreeSitesWithThreeSourcesAndOneProviderFails(t *testing.T) {
	t.Parallel()
	d := newDoorOnTraefik(t, nil)
	bought := pkitest.Root(t, "bought", pkitest.Validity{})
	pair := bought.Issue(t, validity(), "*.tenant.example")
	uri, err := d.model.AddSecret("tenants", jujutest.SecretContent{"tls-crt": pair.Chain.PEM(), "tls-key": pkitest.KeyPEM(t, pair.Key)})
	require.NoError(t, err)
	require.NoError(t, d.model.GrantSecret("tenants", d.gateway))
	d.configure(jujutest.Config{"hosts": `
shop.example: shop
api.example: {application: api, provider: corporate-ca}
"*.tenant.example": {application: tenants, secret: "` + uri + `"}`})
	d.route("shop", "api", "tenants")
	public := d.provider("public-ca")
	shopsKey := d.keys()
	corporate := d.provider("corporate-ca")
	d.awaitStatus("active: HTTPS on 3 of 3 hosts")

	sites := []struct {
		host, app string
		ca        pkitest.CA
	}{{"shop.example", "shop", public.ca}, {"api.example", "api", corporate.ca}, {"alice.tenant.example", "tenants", bought}}
	var streams []*rig.Stream
	for i, site := range sites {
		url, want := "https://"+site.host+"/basket", "200 "+site.app+" got /basket"
		d.await(url, rootOf(site.ca), want)
		d.await("http://"+site.host+"/basket", nil, "302 "+url)
		_, err := d.site().Fetch(t.Context(), url, rootOf(sites[(i+1)%len(sites)].ca))
		require.ErrorContains(t, err, "unknown authority")
		stream := d.site().Stream(url, rootOf(site.ca), want)
		defer stream.Stop()
		streams = append(streams, stream)
	}
	before := d.secrets()
	require.Len(t, before, 3)

	d.controller.Advance(time.Minute)
	d.fire(jujutest.Action("renew-certificate", map[string]any{"host": "api.example"}))
	requests := providertest.RequestsIn(t, corporate.UnitData(d.gateway.Leader()))
	require.Len(t, requests, 2)
	corporate.send(providertest.Denial(requests[1], "not today"))
	assert.Contains(t, d.status(), "blocked: api.example: corporate-ca denied the request: not today")
	d.keepsServing(streams...)

	streams[1].Stop()
	require.NoError(t, corporate.Remove())
	d.settle()
	d.await("http://api.example/basket", nil, "200 api got /basket")
	d.keepsServing(streams[0], streams[2])
	t.Logf("no failure in %d and %d requests", streams[0].Requests(), streams[2].Requests())

	assert.Equal(t, shopsKey, d.keys())
	after := d.secrets()
	assert.Len(t, after, 2)
	assert.Subset(t, before, after, "the other Secrets were not even written")
	assert.NotContains(t, strings.Join(after, " "), "api-example")
}

func TestAHostLeadsOnlyToItsOwnApplication(t *testing.T) {
	t.Parallel()
	d := newDoorOnTraefik(t, jujutest.Config{
		"csr-domain-name": "www.example",
		// The wildcard's name is as long as the two others, which is how Traefik ranks hosts.
		"hosts": "'*.example.com': middle\na.example.com: first\nz.example.com: zone",
	})
	d.route("first", "middle", "zone", "web")
	root, path := rootOf(d.provider("ca").ca), "/"+d.model.Name()+"-web/x"
	d.await("https://www.example"+path, root, "200 web got "+path)
	for host, app := range map[string]string{"a.example.com": "first", "b.example.com": "middle", "z.example.com": "zone"} {
		d.await("https://"+host+"/", root, "200 "+app+" got /")
		d.await("https://"+host+path, root, "200 "+app+" got "+path)
	}
	d.await("https://www.example/", root, notFound)
}

const solverRoute = `
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: %q, name: solver, labels: {acme.cert-manager.io/http01-solver: "true"}}
spec:
  parentRefs: [{namespace: %q, name: istio-gateway, sectionName: http}]
  hostnames: [shop.example]
  rules:
    - matches: [{path: {type: Exact, value: /.well-known/acme-challenge/token}}]
      backendRefs: [{name: solver, port: 8080}]
`

func TestOnlyChallengesPassInPlainText(t *testing.T) {
	t.Parallel()
	const path = "/.well-known/acme-challenge/token"
	d := newDoorOnTraefik(t, jujutest.Config{"require-tls": true, "csr-domain-name": "www.example", "hosts": "shop.example: shop"})
	d.route("shop")

	require.NoError(t, shared.StartBackend(t.Context(), d.elsewhere, "solver", 8080))
	require.NoError(t, shared.Apply(t.Context(), fmt.Sprintf(solverRoute, d.elsewhere, d.model.Name())))
	d.fire(jujutest.Hook("update-status"))
	d.await("http://shop.example"+path, nil, "200 solver got "+path)
	d.kubectl("delete", "httproute", "solver", "--namespace", d.elsewhere)

	d.relate("acme-challenge", d.elsewhere, "lego")
	expectChallenges := func() {
		t.Helper()
		for _, host := range []string{"www.example", "shop.example"} {
			d.await("http://"+host+path, nil, "200 lego got "+path)
		}
	}
	expectChallenges()
	d.await("http://shop.example/.well-known/other", nil, "302 https://shop.example/.well-known/other")

	root := rootOf(d.provider("ca").ca)
	d.configure(jujutest.Config{"redirect-http": false})
	d.await("https://shop.example"+path, root, "200 shop got "+path)
	d.await("http://shop.example/", nil, notFound)
	expectChallenges()
	d.awaitStatus("active: ")
}

func TestTwoModelsThatClaimOneNameOnOneTraefikBothSaySo(t *testing.T) {
	t.Parallel()
	need.Program(t, "traefik")
	first, second := newDoor(t, jujutest.Config{"csr-domain-name": "shop.example"}), newDoor(t, jujutest.Config{"hosts": "blog.example: blog"})
	traefik, err := shared.StartWebTraefik(t.Context(), first.model.Name(), second.model.Name())
	require.NoError(t, err)
	t.Cleanup(traefik.Stop)
	first.traefik = traefik
	first.route("shop")
	second.route("blog")
	firstCA, secondCA := first.provider("ca"), second.provider("ca")
	first.awaitStatus("active: ")
	second.awaitStatus("active: ")

	second.configure(jujutest.Config{"hosts": "shop.example: blog"})
	secondCA.send(secondCA.answers())
	first.awaitStatus("blocked: Gateway " + second.model.Name() + "/istio-gateway serves shop.example on the same proxy")
	second.awaitStatus("blocked: Gateway " + first.model.Name() + "/istio-gateway serves shop.example on the same proxy")

	second.configure(jujutest.Config{"hosts": "blog.example: blog"})
	first.awaitStatus("active: ")
	page := "/" + first.model.Name() + "-shop"
	first.await("https://shop.example"+page, rootOf(firstCA.ca), "200 shop got "+page)
}

func TestTheClusterTakesSixtyHosts(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"istio", "gateway-api"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			var hosts strings.Builder
			for i := range 60 {
				fmt.Fprintf(&hosts, "site-%d.a-rather-long-domain-name.example: shop\n", i)
			}
			d := newDoor(t, jujutest.Config{"gateway-kind": kind, "gateway-class": "istio", "csr-domain-name": "www.example"})
			require.NoError(t, shared.AddPod(t.Context(), d.model.Name(), "proxy", map[string]string{"test": d.model.Name()}))
			d.route("shop")
			ca := d.relateProvider("ca")
			// Hooks are fired by hand: Juju would deliver one more for each key's old revision.
			step := func(change error) jujutest.Record {
				require.NoError(t, change)
				record, err := d.gateway.Leader().Fire(t.Context(), jujutest.Hook("config-changed"))
				require.NoError(t, err)
				return record
			}
			step(d.gateway.Configure(jujutest.Config{"hosts": hosts.String()}))
			step(ca.SetAppData(ca.app, ca.answers()))
			step(shared.AcceptGateways(t.Context(), d.model.Name()))
			require.Contains(t, d.status(), "active: HTTPS on 60 of 60 hosts")

			versions := func() string {
				return d.kubectl("get", "secrets,gateways.networking.istio.io,virtualservices,gateways.gateway.networking.k8s.io,httproutes",
					"--namespace", d.model.Name(), "--output", "jsonpath={.items[*].metadata.resourceVersion}")
			}
			before := versions()
			step(nil)
			assert.Equal(t, before, versions())
		})
	}
}

package e2e

import "testing"

func TestApplicationsAnswerOnTheirPrefixesBeforeDuringAndAfterTLS(t *testing.T) {
	t.Parallel()
	m := newModel(t)
	site := m.deployGatewayOnTraefik()
	kept := m.deployApplication("kept")
	stripped := m.deployApplication("stripped", "strip-prefix=true")
	m.deployApplication("kubeflow", "prefix=/notebooks/", "rewrite=/api/")
	pages := map[string]string{
		kept + "/a/b":     "200 kept got " + kept + "/a/b",
		stripped + "/a/b": "200 stripped got /a/b",
		stripped:          "200 stripped got /",
		"/notebooks/a":    "200 kubeflow got /api/a",
		stripped + "-not": "404 404 page not found",
	}
	expectPlainHTTP := func() {
		m.await("gateway-tls", "active", "plain HTTP")
		m.await("kept", "active", "serving at "+site.HTTP(kept))
		for path, want := range pages {
			m.awaitPage(site, site.HTTP(path), nil, want)
		}
	}

	expectPlainHTTP()

	m.deployIssuer()
	m.await("kept", "active", "serving at "+site.HTTPS(kept))
	ca := m.issuerCA()
	for path, want := range pages {
		m.awaitPage(site, site.HTTPS(path), ca, want)
		m.awaitPage(site, site.HTTP(path), nil, "302 "+site.HTTPS(path))
	}

	m.juju("remove-relation", "gateway-tls:certificates", "ca:certificates")
	expectPlainHTTP()
}

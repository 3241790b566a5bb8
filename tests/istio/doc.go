// Package istio tests the charms against a real istiod. Its tests are behind the
// build tag "istio". Run them with make test-istio, which builds the istiod that
// istiod/go.mod pins.
//
// The charms run in process and write to a real API server, behind Istio's
// validation webhook. No Envoy runs: a test connects to istiod as the gateway's
// pod, and works out from the listeners, routes, clusters and secrets that it is
// sent what a client would get.
//
//	m := newModel(t, canonical, jujutest.Config{"csr-domain-name": "shop.example"})
//	prefix := m.deployApplication("shop")
//	ca := m.deployIssuer("ca", nil)
//	m.await("active", "HTTPS")
//	m.expect("https://shop.example"+prefix+"/cart", "shop:8080 /cart")
//	m.expect("http://shop.example/", "302 https://shop.example/")
//	m.handshake("shop.example", ca)
//
// istiod follows the cluster with a delay, so every check waits. To check that
// something is absent, wait in the same check for a sign that istiod has caught up.
package istio

// Package e2e tests the packed charms against real servers where a story in
// juju and kubectl commands cannot: under traffic, with cert-manager and
// keytool, and with an API server that misbehaves.
//
// cert-manager's controllers take minutes to compile, so the tests that need them
// are in certmanager_test.go, under the build tag "certmanager". Run them with
// make test-cert-manager.
package e2e

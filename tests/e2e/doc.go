// Package e2e tests the packed charms against real servers where a story in
// juju and kubectl commands cannot: under traffic, with cert-manager and
// keytool, and with an API server that misbehaves.
//
// The name of a test that needs cert-manager's controllers begins with
// TestCertManager. make test leaves those to make test-cert-manager.
package e2e

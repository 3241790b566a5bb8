// Package e2e tests the packed charms against real servers where a story in
// juju and kubectl commands cannot: under traffic, with cert-manager and
// keytool, and with an API server that misbehaves.
package e2e

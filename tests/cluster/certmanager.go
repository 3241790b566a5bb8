package cluster

import "github.com/gateway-tls/gateway-tls/tests/rig"

// StartCertManager starts cert-manager's CA issuer and its approver, which
// approves everything. The cluster needs the CertManager CRDs. The controllers
// catch up with whatever exists, so there is nothing to wait for.
func (c *Cluster) StartCertManager() (*rig.Process, error) {
	return c.serve("certmanager")
}

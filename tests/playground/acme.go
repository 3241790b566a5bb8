package main

import (
	"context"
	"errors"
	"os"
	"strconv"

	"github.com/gateway-tls/gateway-tls/internal/testing/acmetest"
	"github.com/gateway-tls/gateway-tls/internal/testing/loopback"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/tests/cluster"
)

// startACME starts a test CA that sends its challenges to traefik, and tells the
// shell where it is.
func (sh *shell) startACME(traefik *cluster.Traefik) error {
	port, err := loopback.Reserve()
	if err != nil {
		return err
	}
	sh.stops = append(sh.stops, port.Release)
	ca, err := acmetest.Start(context.Background(), acmetest.Options{HTTPPort: traefik.HTTPPort})
	if err != nil {
		return err
	}
	sh.stops = append(sh.stops, ca.Close)
	serverRoot, root := sh.path("acme-server.crt"), sh.path("acme-root.crt")
	sh.env = append(sh.env, "ACME_SERVER="+ca.Directory, "ACME_SERVER_ROOT="+serverRoot, "ACME_ROOT="+root, "ACME_PORT="+strconv.Itoa(port.Number))
	return errors.Join(
		os.WriteFile(serverRoot, []byte(ca.ServerRoot), 0o600),
		os.WriteFile(root, []byte(pki.EncodeCertificates(ca.Root)), 0o600),
	)
}

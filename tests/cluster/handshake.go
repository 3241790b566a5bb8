package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// Handshake serves the Secret's key and chain on loopback to a client that
// asks for host and trusts only caPEM. It returns the verified leaf.
func (s Secret) Handshake(ctx context.Context, host string, caPEM []byte) (*x509.Certificate, error) {
	pair, err := tls.X509KeyPair(s.Data["tls.crt"], s.Data["tls.key"])
	if err != nil {
		return nil, fmt.Errorf("cannot serve Secret %s: %w", s.Metadata.Name, err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(caPEM) {
		return nil, errors.New("no CA certificate to verify the Secret with")
	}
	listener, err := tls.Listen("tcp", rig.Address(0), &tls.Config{Certificates: []tls.Certificate{pair}})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_ = conn.(*tls.Conn).HandshakeContext(ctx) // the client reports a failure
			_ = conn.Close()
		}
	}()
	dialer := tls.Dialer{Config: &tls.Config{ServerName: host, RootCAs: roots}}
	conn, err := dialer.DialContext(ctx, "tcp", listener.Addr().String())
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.(*tls.Conn).ConnectionState().PeerCertificates[0], nil
}

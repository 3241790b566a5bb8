package cluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/gateway-tls/gateway-tls/tests/rig"
)

const (
	certFile  = "apiserver.crt"
	keyFile   = "apiserver.key"
	tokenFile = "tokens.csv"
)

const kubeconfig = `apiVersion: v1
kind: Config
current-context: local
contexts: [{name: local, context: {cluster: local, user: admin}}]
clusters: [{name: local, cluster: {server: %q, certificate-authority-data: %q}}]
users: [{name: admin, user: {token: %q}}]
`

// writeCredentials makes the one key with which the API server both serves
// and signs tokens, and an administrator who trusts it.
func (c *Cluster) writeCredentials() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	keyDER, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "kube-apiserver"},
		IPAddresses:           []net.IP{net.ParseIP(rig.Loopback)},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(0, 1, 0),
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	c.cert = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(c.cert)
	c.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	return errors.Join(
		c.write(certFile, string(c.cert)),
		c.write(keyFile, string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}))),
		c.write(tokenFile, c.token+",admin,admin,system:masters\n"),
		c.writeKubeconfig("kubeconfig", c.URL),
	)
}

func (c *Cluster) writeKubeconfig(name, server string) error {
	return c.write(name, fmt.Sprintf(kubeconfig, server, base64.StdEncoding.EncodeToString(c.cert), c.token))
}

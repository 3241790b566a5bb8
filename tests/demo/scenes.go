package main

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"github.com/gateway-tls/gateway-tls/tests/cluster"
	"github.com/gateway-tls/gateway-tls/tests/jujucli"
)

const (
	modelName   = "demo"
	host        = "shop.example"
	secretName  = "istio-gateway-gateway-secret"
	backendPort = 8080
	route       = "/" + modelName + "-hello/"
	greeting    = "200 hello got " + route

	servingHTTP  = `plain HTTP`
	servingHTTPS = `HTTPS.*shop\.example`
)

func (s *stage) deploy(ctx context.Context) error {
	s.out.chapter("1. Deploy the gateway, a certificate authority and an application")
	config := []string{"gateway-kind=gateway-api"}
	if s.traefik != nil {
		config = s.traefik.CharmConfig()
	}
	flags := jujucli.ConfigFlags(append(config, "csr-domain-name="+host)...)
	if err := s.deployCharm(ctx, "gateway-tls", append([]string{"--trust"}, flags...)...); err != nil {
		return err
	}
	for _, charm := range []string{"tls-issuer", "hello"} {
		if err := s.deployCharm(ctx, charm); err != nil {
			return err
		}
	}
	if err := s.cluster.StartBackend(ctx, modelName, "hello", backendPort); err != nil {
		return err
	}
	if err := s.run(ctx, "integrate", "hello:ingress", "gateway-tls:ingress"); err != nil {
		return err
	}
	return s.expectHTTP(ctx)
}

func (s *stage) relate(ctx context.Context) (err error) {
	s.out.chapter("2. Relate them: the site moves to HTTPS")
	s.first, err = s.relateAndExpectHTTPS(ctx)
	return err
}

func (s *stage) removeRelation(ctx context.Context) error {
	s.out.chapter("3. Remove the relation: the key goes, and the site still answers")
	if err := s.run(ctx, "remove-relation", "gateway-tls:certificates", "tls-issuer:certificates"); err != nil {
		return err
	}
	if err := s.expectHTTP(ctx); err != nil {
		return err
	}
	if err := s.listSecrets(ctx); err != nil {
		return err
	}
	switch _, err := s.cluster.Secret(ctx, modelName, secretName); {
	case err == nil:
		return errors.New("the Secret outlived the relation")
	case !errors.Is(err, cluster.ErrNotFound):
		return err
	}
	if err := s.expectKeysInJuju(ctx, 0); err != nil {
		return err
	}
	s.out.checked("The Secret is gone, and so is the key in Juju")
	return nil
}

func (s *stage) relateAgain(ctx context.Context) error {
	s.out.chapter("4. Relate again: HTTPS is back, on a new key")
	second, err := s.relateAndExpectHTTPS(ctx)
	if err != nil {
		return err
	}
	if keyID(second) == keyID(s.first) {
		return errors.New("the old key came back")
	}
	s.out.checked("The key is new: %s, where it was %s", keyID(second), keyID(s.first))
	return nil
}

func (s *stage) expectHTTP(ctx context.Context) error {
	if err := s.awaitActive(ctx, servingHTTP); err != nil || s.traefik == nil {
		return err
	}
	_, err := s.visit(ctx, s.traefik.Site(host).HTTP(route), greeting)
	return err
}

func (s *stage) relateAndExpectHTTPS(ctx context.Context) (*x509.Certificate, error) {
	if err := s.run(ctx, "integrate", "gateway-tls:certificates", "tls-issuer:certificates"); err != nil {
		return nil, err
	}
	if err := s.awaitActive(ctx, servingHTTPS); err != nil {
		return nil, err
	}
	if err := errors.Join(s.listSecrets(ctx), s.expectKeysInJuju(ctx, 1), s.trustIssuer(ctx)); err != nil {
		return nil, err
	}
	leaf, err := s.handshake(ctx)
	if err != nil {
		return nil, err
	}
	s.out.checked("Verified against that CA: %s, until %s, key %s", leaf.DNSNames[0], leaf.NotAfter.Format(time.DateOnly), keyID(leaf))
	if s.traefik != nil {
		site := s.traefik.Site(host)
		_, err = s.visit(ctx, site.HTTP(route), "302 "+site.HTTPS(route))
	}
	return leaf, err
}

// trustIssuer asks the issuer for its CA, the only one that the demo trusts.
func (s *stage) trustIssuer(ctx context.Context) error {
	s.out.command("juju", "run", "tls-issuer/leader", "get-ca-certificate")
	ca, err := s.model.Action(ctx, "tls-issuer", "get-ca-certificate", "ca-certificate")
	if err != nil {
		return err
	}
	s.ca = []byte(ca)
	s.out.output(fmt.Sprintf("ca-certificate: %.27s …", ca))
	return nil
}

// handshake returns the certificate that a client gets, verified.
func (s *stage) handshake(ctx context.Context) (*x509.Certificate, error) {
	if s.traefik != nil {
		page, err := s.visit(ctx, s.traefik.Site(host).HTTPS(route), greeting)
		return page.Certificate, err
	}
	secret, err := s.cluster.Secret(ctx, modelName, secretName)
	if err != nil {
		return nil, err
	}
	return secret.Handshake(ctx, host, s.ca)
}

func (s *stage) expectKeysInJuju(ctx context.Context, want int) error {
	got, err := s.model.PrivateKeys(ctx, "gateway-tls")
	if err == nil && got != want {
		return fmt.Errorf("gateway-tls has %d private keys in Juju, want %d", got, want)
	}
	return err
}

// keyID is the start of the SHA-256 of a certificate's public key.
func keyID(cert *x509.Certificate) string {
	sum := sha256.Sum256(cert.RawSubjectPublicKeyInfo)
	return fmt.Sprintf("%x", sum[:6])
}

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
	plainURL    = "http://" + host + route
	secureURL   = "https://" + host + route
	greeting    = "200 hello got " + route

	servingHTTP  = `plain HTTP`
	servingHTTPS = `HTTPS.*shop\.example`
)

func (s *story) deploy(ctx context.Context) error {
	s.out.Chapter("1. Deploy the gateway, a certificate authority and an application")
	class := "traefik"
	if s.Traefik == nil {
		class = "istio" // for which awaitActive has a stand-in answer
	}
	flags := jujucli.ConfigFlags("gateway-kind=gateway-api", "gateway-class="+class, "csr-domain-name="+host)
	if err := s.deployCharm(ctx, "gateway-tls", append([]string{"--trust"}, flags...)...); err != nil {
		return err
	}
	for _, charm := range []string{"tls-issuer", "hello"} {
		if err := s.deployCharm(ctx, charm); err != nil {
			return err
		}
	}
	if err := s.Cluster.StartBackend(ctx, modelName, "hello", backendPort); err != nil {
		return err
	}
	if err := s.run(ctx, "integrate", "hello:ingress", "gateway-tls:ingress"); err != nil {
		return err
	}
	return s.expectHTTP(ctx)
}

func (s *story) relate(ctx context.Context) (err error) {
	s.out.Chapter("2. Relate them: the site moves to HTTPS")
	s.first, err = s.relateAndExpectHTTPS(ctx)
	return err
}

func (s *story) removeRelation(ctx context.Context) error {
	s.out.Chapter("3. Remove the relation: the key goes, and the site still answers")
	if err := s.run(ctx, "remove-relation", "gateway-tls:certificates", "tls-issuer:certificates"); err != nil {
		return err
	}
	if err := s.expectHTTP(ctx); err != nil {
		return err
	}
	if err := s.listSecrets(ctx); err != nil {
		return err
	}
	switch _, err := s.Cluster.Secret(ctx, modelName, secretName); {
	case err == nil:
		return errors.New("the Secret outlived the relation")
	case !errors.Is(err, cluster.ErrNotFound):
		return err
	}
	if err := s.expectKeysInJuju(ctx, 0); err != nil {
		return err
	}
	s.out.Checked("The Secret is gone, and so is the key in Juju")
	return nil
}

func (s *story) relateAgain(ctx context.Context) error {
	s.out.Chapter("4. Relate again: HTTPS is back, on a new key")
	second, err := s.relateAndExpectHTTPS(ctx)
	if err != nil {
		return err
	}
	if keyID(second) == keyID(s.first) {
		return errors.New("the old key came back")
	}
	s.out.Checked("The key is new: %s, where it was %s", keyID(second), keyID(s.first))
	return nil
}

func (s *story) expectHTTP(ctx context.Context) error {
	if err := s.awaitActive(ctx, servingHTTP); err != nil || s.Traefik == nil {
		return err
	}
	_, err := s.visit(ctx, plainURL, greeting)
	return err
}

func (s *story) relateAndExpectHTTPS(ctx context.Context) (*x509.Certificate, error) {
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
	s.out.Checked("Verified against that CA: %s, until %s, key %s", leaf.DNSNames[0], leaf.NotAfter.Format(time.DateOnly), keyID(leaf))
	if s.Traefik != nil {
		_, err = s.visit(ctx, plainURL, "302 "+secureURL)
	}
	return leaf, err
}

// trustIssuer asks the issuer for its CA, the only one that the demo trusts.
func (s *story) trustIssuer(ctx context.Context) error {
	s.out.Command("juju", "run", "tls-issuer/leader", "get-ca-certificate")
	ca, err := s.model.Action(ctx, "tls-issuer", "get-ca-certificate", "ca-certificate")
	if err != nil {
		return err
	}
	s.ca = []byte(ca)
	s.out.Output(fmt.Sprintf("ca-certificate: %.27s …", ca))
	return nil
}

// handshake returns the certificate that a client gets, verified.
func (s *story) handshake(ctx context.Context) (*x509.Certificate, error) {
	if s.Traefik != nil {
		page, err := s.visit(ctx, secureURL, greeting)
		return page.Certificate, err
	}
	secret, err := s.Cluster.Secret(ctx, modelName, secretName)
	if err != nil {
		return nil, err
	}
	return secret.Handshake(ctx, host, s.ca)
}

func (s *story) expectKeysInJuju(ctx context.Context, want int) error {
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

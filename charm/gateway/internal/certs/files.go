package certs

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"maps"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/charm/internal/option"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/keystore"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

const passwordOption = "keystore-password-secret-id"

// Encode returns the certificates with their Secrets' files. They are of use even
// with an error: trouble with the keystores does not hold up a pair.
func (s Syncer) Encode(ctx context.Context, set Set) (all model.Certificates, failure error) {
	for _, c := range set {
		encoded := model.Certificate{Host: c.Host, UsesDefault: c.usesDefault, Unavailable: c.unread, ProviderUnrelated: c.providerUnrelated}
		for _, source := range c.Sources {
			encoded.Sources = append(encoded.Sources, source.Origin)
		}
		if served, ok := c.Serving(); ok {
			files, err := s.files(ctx, c.Host, served.Pair)
			failure = errors.Join(failure, err)
			encoded.Source, encoded.Chain, encoded.Files = served.Origin, served.Pair.Chain, files
			encoded.Unavailable = encoded.Unavailable || files == nil
		}
		all = append(all, encoded)
	}
	return all, failure
}

func (s Syncer) files(ctx context.Context, host string, pair pki.Pair) (model.Files, error) {
	key, err := pki.EncodeKey(pair.Key)
	if err != nil {
		return nil, err
	}
	files := model.Files{"tls.crt": []byte(toSend(pair.Chain).PEM()), "tls.key": []byte(key)}
	if authorities := pair.Authorities(); len(authorities) > 0 {
		files["ca.crt"] = []byte(pki.EncodeCertificates(authorities...))
	}

	existing := model.Files{}
	for _, secret := range s.Live.Secrets {
		if secret.Host == host {
			maps.Copy(existing, secret.Files)
		}
	}
	stores, err := s.keystores(ctx, pair, existing)
	if (err != nil || s.Config.Keystores.Invalid) && bytes.Equal(existing["tls.crt"], files["tls.crt"]) {
		// They cannot be checked, but they were made for this very pair.
		for _, name := range []string{keystore.KeystoreJKS, keystore.TruststoreJKS, keystore.KeystorePKCS12, keystore.TruststorePKCS12} {
			if file, ok := existing[name]; ok {
				files[name] = file
			}
		}
	}
	maps.Copy(files, stores)
	return files, err
}

// toSend leaves out a root that crypto/x509 refuses. No client needs to be sent
// it, and one written in Go would end the handshake.
func toSend(chain pki.Chain) pki.Chain {
	if _, err := x509.ParseCertificate(chain.Top().Raw); err != nil && len(chain) > 1 && pki.IsSelfSigned(chain.Top()) {
		return chain[:len(chain)-1]
	}
	return chain
}

func (s Syncer) keystores(ctx context.Context, pair pki.Pair, existing model.Files) (model.Files, error) {
	wanted := s.Config.Keystores
	if len(wanted.Formats) == 0 || wanted.Invalid {
		return nil, nil
	}
	content, err := option.Secret(ctx, s.Hook, passwordOption, wanted.Password)
	if err != nil {
		return nil, err
	}
	if content["password"] == "" {
		return nil, juju.Blocked(`%s: the secret has no key "password"; add it with juju update-secret`, passwordOption)
	}
	files, err := keystore.Files(wanted.Formats, pair, content["password"], existing)
	if err != nil {
		return nil, juju.Blocked("%s: %v", passwordOption, err)
	}
	return files, nil
}

package issuer

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"slices"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

const (
	stateKey    = "state"
	stateFormat = 1
)

// state is all that the charm remembers, except keys. It lives in the peer
// application databag, which Juju commits together with what is published.
type state struct {
	Format int   `json:"format"`
	CA     ownCA `json:"ca,omitzero"`
	Roots  roots `json:"roots,omitempty"`
	// Bridged is committed before the first CertificateRequest is made, and
	// cleared after the last is deleted.
	Bridged bool `json:"bridged,omitempty"`
	// Tickets are by the name of their CertificateRequest.
	Tickets map[string]ticket `json:"tickets,omitempty"`
}

func (i *issuer) loadState(ctx context.Context) error {
	var err error
	if i.peers, err = i.hook.Peers(ctx, peersEndpoint); err != nil {
		return err
	}
	if i.peers == nil {
		return juju.Waiting("waiting for the peer relation")
	}
	bag, err := i.peers.AppData(ctx)
	if err != nil {
		return err
	}
	i.state, err = decodeState(bag[stateKey])
	i.removable = slices.Clone(i.state.CA.Discarded)
	return err
}

func decodeState(text string) (state, error) {
	if text == "" {
		return state{Format: stateFormat}, nil
	}
	// A newer format need not decode as this one, so its number is read first.
	var header struct {
		Format int `json:"format"`
	}
	var s state
	switch err := json.Unmarshal([]byte(text), &header); {
	case err == nil && header.Format > stateFormat:
		return s, newerFormat("the stored state", header.Format)
	case header.Format != stateFormat || json.Unmarshal([]byte(text), &s) != nil || !s.isWhole():
		return state{}, juju.Blocked("the stored state is damaged and is left alone; restore or delete the key %q in the peer relation", stateKey)
	}
	return s, nil
}

func (s state) isWhole() bool {
	for _, root := range s.Roots {
		if root.Certificate.Certificate == nil {
			return false
		}
	}
	for _, g := range []*generation{s.CA.Current, s.CA.Next} {
		if g != nil && g.Root.Certificate == nil {
			return false
		}
	}
	return true
}

func newerFormat(what string, format int) error {
	return juju.Blocked("%s has format %d, from a newer release, and is left alone; refresh to that release", what, format)
}

func (i *issuer) saveState(ctx context.Context) error {
	encoded, err := json.Marshal(i.state)
	if err != nil {
		return err
	}
	return i.peers.SetAppData(ctx, juju.Databag{stateKey: string(encoded)})
}

// storedCertificate is a certificate that JSON holds as PEM.
type storedCertificate struct{ *x509.Certificate }

func (c storedCertificate) MarshalText() ([]byte, error) {
	return []byte(pki.EncodeCertificates(c.Certificate)), nil
}

func (c *storedCertificate) UnmarshalText(text []byte) error {
	certs, err := pki.ParseCertificates(string(text))
	if err == nil {
		c.Certificate = certs[0]
	}
	return err
}

package issuer

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/acme"
	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/backend"
	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/localca"
	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/roots"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

const (
	stateKey    = "state"
	stateFormat = 1
)

// state is all that the charm remembers, except keys. It lives in the peer
// application databag, which Juju commits together with what is published.
type state struct {
	Format int           `json:"format"`
	CA     localca.State `json:"ca,omitzero"`
	Roots  roots.Set     `json:"roots,omitempty"`
	// UsesCertManager is committed before the first CertificateRequest is made,
	// and cleared after the last is deleted.
	UsesCertManager bool `json:"bridged,omitempty"`
	// Histories are by the names that the back end gives to requests.
	Histories map[string]backend.History `json:"tickets,omitempty"`
	ACME      acme.State                 `json:"acme,omitzero"`
}

func (i *issuer) loadState(ctx context.Context) error {
	var err error
	if i.peers, err = i.Hook.Peers(ctx, peersEndpoint); err != nil {
		return err
	}
	if i.peers == nil {
		return juju.Waiting("waiting for the peer relation")
	}
	bag, err := i.peers.AppData(ctx)
	if err != nil {
		return err
	}
	if i.state, err = decodeState(bag[stateKey]); err != nil {
		return err
	}
	if i.state.Histories == nil {
		i.state.Histories = map[string]backend.History{}
	}
	i.stored.roots, i.stored.discarded = i.state.Roots.Certificates(), slices.Clone(i.state.CA.Discarded)
	return nil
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
		return s, backend.NewerFormat("the stored state", header.Format)
	case header.Format != stateFormat || json.Unmarshal([]byte(text), &s) != nil || !s.isWhole():
		return state{}, juju.Blocked("the stored state is damaged and is left alone; restore or delete the key %q in the peer relation", stateKey)
	}
	return s, nil
}

// isWhole reports whether a state that was decoded lacks none of its parts.
func (s state) isWhole() bool {
	for _, g := range []*localca.Generation{s.CA.Current, s.CA.Next} {
		if g != nil && g.Root.Certificate == nil {
			return false
		}
	}
	return !slices.Contains(s.Roots.Certificates(), nil) && s.ACME.IsWhole()
}

func (i *issuer) saveState(ctx context.Context) error {
	encoded, err := json.Marshal(i.state)
	if err != nil {
		return err
	}
	return i.peers.SetAppData(ctx, juju.Databag{stateKey: string(encoded)})
}

// forgetCertificate makes the request that has this certificate need another.
func (s state) forgetCertificate(serial string) {
	for name, history := range s.Histories {
		if history.Serial == serial {
			history.Serial, history.RenewAt = "", time.Time{}
			s.Histories[name] = history
		}
	}
}

// acmeHistoryOf returns the name of the history in which an ACME server issued a certificate.
func (s state) acmeHistoryOf(serial string) (name string, found bool) {
	for name, history := range s.Histories {
		if history.RenewalInfo.Serial == serial {
			return name, true
		}
	}
	return "", false
}

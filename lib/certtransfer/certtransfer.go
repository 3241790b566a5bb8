// Package certtransfer implements both sides of the certificate_transfer
// interface, which hands CA certificates to applications that should trust
// them.
//
// Version 0 travels in each provider unit's databag and version 1 in the
// application's; the requirer says which it reads. Both sides here speak both.
//
// Call the methods in every hook, on every unit. They leave to the leader what
// is the leader's, and write only what changed.
package certtransfer

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"strings"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/internal/leader"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Provider is the side that has the certificates.
type Provider struct {
	// Endpoint is the name under "provides" in the charm's metadata.
	Endpoint string
}

// Publish sends certs, in any order, on every relation; none withdraws them.
// Each requirer gets the version it announced and the other is cleared. One
// that has announced nothing gets both, since early libraries of both versions
// never do. A relation that cannot be read holds up no other.
//
// Followers must call it too: a version 0 requirer may read any unit's data.
// A unit that failed to learn the certificates should not call it at all.
func (p Provider) Publish(ctx context.Context, h *juju.Hook, certs []*x509.Certificate) error {
	v0, v1, err := encode(certs)
	if err != nil {
		return fmt.Errorf("cannot publish on %s: %w", p.Endpoint, err)
	}
	relations, err := h.Relations(ctx, p.Endpoint)
	for _, relation := range relations {
		err = cmp.Or(err, publish(ctx, h, relation, v0, v1))
	}
	return err
}

func publish(ctx context.Context, h *juju.Hook, relation *juju.Relation, v0, v1 juju.Databag) error {
	theirs, err := relation.RemoteAppData(ctx)
	if err != nil {
		return err
	}
	switch strings.Trim(theirs[versionKey], "\" \r\n") {
	case "0":
		v1 = emptied(v1)
	case "1":
		v0 = emptied(v0)
	}
	if err := relation.SetUnitData(ctx, v0); err != nil {
		return err
	}
	return leader.SetAppData(ctx, h, relation, v1)
}

func emptied(data juju.Databag) juju.Databag {
	empty := juju.Databag{}
	for key := range data {
		empty[key] = ""
	}
	return empty
}

// Requirer is the side that wants the certificates.
type Requirer struct {
	// Endpoint is the name under "requires" in the charm's metadata.
	Endpoint string
}

// Certificates returns what all the providers sent, each certificate once and
// the last to expire first. On the leader it also announces version 1.
//
// With an error it still returns what the other relations gave; that may be
// less than before, so do not shrink a trust store to it. Unusable data gives
// an error that matches errors.NotValid and is a blocked [juju.Status], so the
// charm can simply return it. A failed read takes precedence over that.
func (r Requirer) Certificates(ctx context.Context, h *juju.Hook) ([]*x509.Certificate, error) {
	relations, err := h.Relations(ctx, r.Endpoint)
	var all []*x509.Certificate
	for _, relation := range relations {
		announceErr := leader.SetAppData(ctx, h, relation, juju.Databag{versionKey: "1"})
		certs, readErr := receive(ctx, relation)
		all, err = append(all, certs...), gravest(err, announceErr, readErr)
	}
	return canonical(all), err
}

// receive prefers version 1: a provider that moves to it may leave stale
// version 0 data behind.
func receive(ctx context.Context, relation *juju.Relation) ([]*x509.Certificate, error) {
	theirs, err := relation.RemoteAppData(ctx)
	if err != nil {
		return nil, err
	}
	if theirs[certificatesKey] != "" || theirs[versionKey] == "1" {
		certs, err := decode(theirs, certificatesKey)
		return certs, unusable(relation.RemoteApp, err)
	}
	units, err := relation.RemoteUnits(ctx)
	var all []*x509.Certificate
	for _, unit := range units {
		theirs, readErr := relation.RemoteUnitData(ctx, unit)
		certs, decodeErr := decode(theirs, caKey, certificateKey, chainKey)
		all, err = append(all, certs...), gravest(err, readErr, unusable(string(unit), decodeErr))
	}
	return all, err
}

// gravest returns the first failure of a call, or else the first error about unusable data.
func gravest(errs ...error) error {
	for _, err := range errs {
		if err != nil && !errors.Is(err, errors.NotValid) {
			return err
		}
	}
	return cmp.Or(errs...)
}

func unusable(sender string, err error) error {
	if err == nil {
		return nil
	}
	return field.Blocked("cannot use the certificates from %s: %v", sender, err)
}

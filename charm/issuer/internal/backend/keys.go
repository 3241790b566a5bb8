package backend

import (
	"cmp"
	"context"
	"crypto"
	"strconv"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

const keyFormat = 1

// ErrKeyDamaged matches the error for a secret that exists but holds no key,
// as when Juju has lost its revision.
const ErrKeyDamaged = errors.ConstError("the secret holds no key")

// AddKey makes a key and stores it in an application secret.
func (e Env) AddKey(ctx context.Context, label juju.SecretLabel, description string) (crypto.Signer, error) {
	// Juju fails the commit of a secret for an application that is going.
	if leaving, err := e.Hook.Leaving(ctx); err != nil || leaving {
		return nil, cmp.Or[error](err, juju.Waiting("this unit is leaving; the next leader will make the key"))
	}
	key, err := pki.ECDSAP256.Generate()
	if err != nil {
		return nil, err
	}
	text, err := pki.EncodeKey(key)
	if err != nil {
		return nil, err
	}
	metadata := juju.SecretMetadata{Label: label, Description: description}
	_, err = e.Hook.AddSecret(ctx, juju.AppOwned, metadata, juju.SecretContent{"format": strconv.Itoa(keyFormat), "key": text})
	return key, err
}

// ReadKey reads what [Env.AddKey] stored. The error matches errors.NotFound only
// if the label is free.
func (e Env) ReadKey(ctx context.Context, label juju.SecretLabel) (crypto.Signer, error) {
	content, err := e.Hook.PeekSecret(ctx, label)
	if errors.Is(err, juju.ErrSecretLost) {
		return nil, ErrKeyDamaged
	}
	if err != nil {
		return nil, err
	}
	if format, _ := strconv.Atoi(content["format"]); format > keyFormat {
		return nil, NewerFormat("the secret "+label.String(), format)
	}
	key, err := pki.ParseKey(content["key"])
	if err != nil {
		return nil, ErrKeyDamaged
	}
	return key, nil
}

// NewerFormat is the status for stored data that only a later release can read.
func NewerFormat(what string, format int) error {
	return juju.Blocked("%s has format %d, from a newer release, and is left alone; refresh to that release", what, format)
}

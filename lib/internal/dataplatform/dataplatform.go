// Package dataplatform reads the interfaces of Canonical's Data Platform, whose
// providers keep each value either in their databag or in a secret that it names.
package dataplatform

import (
	"context"
	"maps"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Read returns the provider's application data, with the latest content of the
// secrets that it names under secretKeys. A new password changes only the
// secret, so the databag alone cannot tell of it.
func Read(ctx context.Context, h *juju.Hook, relation *juju.Relation, secretKeys ...string) (juju.Databag, error) {
	theirs, err := relation.RemoteAppData(ctx)
	if err != nil {
		return nil, err
	}
	for _, key := range secretKeys {
		if theirs[key] == "" {
			continue
		}
		content, err := h.Secret(ctx, juju.SecretID(theirs[key]))
		if err != nil {
			return nil, err
		}
		maps.Copy(theirs, content)
	}
	return theirs, nil
}

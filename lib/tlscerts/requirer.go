package tlscerts

import (
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// MaxCertificates is the most that a [Requirer] holds, counting a request once
// for each relation that it is on. Their index then fits in one secret of older Juju.
const MaxCertificates = 200

// Requirer obtains certificates on one endpoint.
type Requirer struct {
	// Endpoint is the name under "requires" in the charm's metadata.
	Endpoint string
	// Scope says whose certificate it is. With [juju.AppOwned], the default,
	// the leader makes one key and every unit gets the same pair. With
	// [juju.UnitOwned] each unit has its own.
	Scope juju.Owner
	// KeepUnlisted treats every earlier request that is left out as if it were
	// passed "as before", with the RenewAt of the first that is passed. Set it
	// while the charm cannot tell what it wants, so that no key is lost.
	KeepUnlisted bool
	// Purpose is what the certificates are for. With [pki.ForServer] an answer
	// that TLS clients would refuse is unusable, and replaces nothing.
	Purpose pki.Purpose
}

// Sync brings every relation on the endpoint in line with requests, and returns
// how they stand. Call it once in every hook, on every unit, with all of the
// endpoint's requests: one that is left out is withdrawn and its key deleted.
// It sets the charm's alarm for the next renewal.
//
// What a provider says or fails to say is never an error, only a [State]. An
// error is one that the charm should return as it is. If it concerns only some
// requests, the others have gone ahead and all the states come with it.
func (r Requirer) Sync(ctx context.Context, h *juju.Hook, requests ...Request) (Certificates, error) {
	return (&syncer{Requirer: r, hook: h, requests: requests}).run(ctx)
}

// Renew is [Requirer.RenewSome] for every request, by force.
func (r Requirer) Renew(ctx context.Context, h *juju.Hook, requests ...Request) (Certificates, error) {
	return r.RenewSome(ctx, h, Renewal{Force: true}, requests...)
}

// Renewal says what [Requirer.RenewSome] renews.
type Renewal struct {
	// IDs lists the requests to renew. Without any, all are renewed.
	IDs []string
	// Force also replaces a pending request that a signer may be working on.
	// Otherwise that is replaced only if it was denied, or answered with a
	// certificate that is expired or revoked.
	Force bool
}

// RenewSome is [Requirer.Sync], and also replaces requests with new ones, each as
// soon as 30 s have passed since its last. For an application's certificates it
// needs the leader, and gives Forbidden elsewhere.
func (r Requirer) RenewSome(ctx context.Context, h *juju.Hook, renewal Renewal, requests ...Request) (Certificates, error) {
	s := &syncer{Requirer: r, hook: h, requests: requests, renewal: &renewal}
	switch may, err := s.mayWrite(ctx); {
	case err != nil:
		return Certificates{}, err
	case !may:
		return Certificates{}, errors.NewForbidden(nil, "only the leader can renew, once it has started and unless it is leaving")
	}
	return s.run(ctx)
}

func (r *Renewal) includes(id string) bool {
	return r != nil && (len(r.IDs) == 0 || slices.Contains(r.IDs, id))
}

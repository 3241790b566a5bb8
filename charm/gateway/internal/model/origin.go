package model

import (
	"context"
	"strconv"
	"strings"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Origin is what an object or a certificate is there for: a relation, as
// "endpoint:id", or the option that names the operator's own certificate.
type Origin string

// The origins of the operator's own certificates: the default one, and a host's.
const (
	UserSecret Origin = "tls-secret-id"
	HostSecret Origin = "hosts"
)

// ChallengeEndpoint is where the application that answers ACME's challenges is related.
const ChallengeEndpoint = "acme-challenge"

// IsChallenge reports whether the origin is a relation on [ChallengeEndpoint].
func (o Origin) IsChallenge() bool { return o.Endpoint() == ChallengeEndpoint }

// Endpoint returns the endpoint of an origin that is a relation.
func (o Origin) Endpoint() string {
	endpoint, _, _ := strings.Cut(string(o), ":")
	return endpoint
}

// OriginOf returns a relation's origin.
func OriginOf(relation *juju.Relation) Origin { return Origin(relation.String()) }

// IsRelation reports whether the origin is a relation, and not an option.
func (o Origin) IsRelation() bool { return strings.Contains(string(o), ":") }

// Relation returns the relation that the origin names, if it names one.
func (o Origin) Relation() (endpoint string, id juju.RelationID, ok bool) {
	endpoint, text, _ := strings.Cut(string(o), ":")
	number, err := strconv.Atoi(text)
	return endpoint, juju.RelationID(number), err == nil
}

// MayExist reports whether the origin is a relation that is not known to have
// ended. With an error it is true.
func (o Origin) MayExist(ctx context.Context, h *juju.Hook) (bool, error) {
	endpoint, id, ok := o.Relation()
	if !ok {
		return false, nil
	}
	ended, err := h.RelationEnded(ctx, endpoint, id)
	return err != nil || !ended, err
}

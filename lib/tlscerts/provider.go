package tlscerts

import (
	"cmp"
	"context"
	"crypto/x509"
	"maps"
	"slices"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// MaxOrders is the most requests that a [Provider] serves on one relation.
// Further ones are denied; those already answered come first.
const MaxOrders = 2000

// Provider is the side of the relation that signs. In every hook, call
// [Provider.Read], answer the orders that need it, and call [Inbox.Publish].
type Provider struct {
	// Endpoint is the name under "provides" in the charm's metadata.
	Endpoint string
	// Capabilities is published on every relation. It enforces nothing.
	Capabilities Capabilities
}

// Order is one request on one relation, however many units filed it, with the
// answer that stands published.
type Order struct {
	Relation *juju.Relation
	// CSR has been parsed and no more: see [pki.CheckRequest].
	CSR *x509.CertificateRequest
	// CA says that a CA certificate is wanted.
	CA bool
	// Held marks an earlier answer whose request is out of sight but may be
	// back, as when the requirer is scaled to zero. It needs no new answer.
	Held bool
	Answer

	// spellings holds each text of the request, since older requirers look
	// for their own text.
	spellings []string
}

// Answer is a certificate or a denial. The zero value is no answer yet.
type Answer struct {
	// Chain is the certificate, then its issuers.
	Chain pki.Chain
	// Revoked tells the requirer to stop using Chain.
	Revoked bool
	// Denial counts only while there is no Chain.
	Denial *Denial
}

// Grant answers the order with a certificate.
func (o *Order) Grant(chain pki.Chain) { o.Answer = Answer{Chain: chain} }

// Deny refuses the order, withdrawing any certificate published for it.
func (o *Order) Deny(denial Denial) { o.Answer = Answer{Denial: &denial} }

// Inbox is what the requirers are asking for in this hook.
type Inbox struct {
	// Orders lists the requests, oldest relation first.
	Orders []*Order
	// Problems describes what could not be made into an order, for the charm
	// to report. Malformed requests have already been denied.
	Problems []juju.Status

	provider  Provider
	hook      *juju.Hook
	scope     *juju.Scope // nil after Read
	relations []*relationInbox
	// unread is the first read from Juju that failed.
	unread error
}

// Read gathers the requests in the unit and application databags of every
// relation. On a follower the inbox is empty. A relation or unit that cannot be
// read holds up no other and loses nothing; [Inbox.Publish] returns that error.
func (p Provider) Read(ctx context.Context, h *juju.Hook) (*Inbox, error) {
	return p.read(ctx, h, h.Relations)
}

// ReadIn is [Provider.Read] for the relations that scope covers. Problems still
// tells of them all. The scope is then idle if its relation asks for what it
// asked before, and unfinished if anything could not be read.
func (p Provider) ReadIn(ctx context.Context, scope *juju.Scope) (*Inbox, error) {
	inbox, err := p.read(ctx, scope.Hook(), scope.Relations)
	inbox.scope = scope
	if err != nil || inbox.unread != nil {
		scope.Unfinished()
	}
	covered := map[juju.RelationID]relationSummary{}
	for _, r := range inbox.relations {
		covered[r.relation.ID] = r.summary()
	}
	all := juju.Summaries(scope, "tlscerts."+p.Endpoint, covered)
	inbox.Problems = nil
	for _, id := range slices.Sorted(maps.Keys(all)) {
		inbox.Problems = append(inbox.Problems, all[id].Problems...)
	}
	return inbox, err
}

func (p Provider) read(ctx context.Context, h *juju.Hook, list func(context.Context, string) ([]*juju.Relation, error)) (*Inbox, error) {
	inbox := &Inbox{provider: p, hook: h}
	if leader, err := h.IsLeader(ctx); err != nil || !leader {
		return inbox, err
	}
	relations, err := list(ctx, p.Endpoint)
	if err != nil {
		return inbox, err
	}
	issuers := certificateCache{}
	for _, relation := range relations {
		r, err := readRelation(ctx, h, relation, issuers)
		inbox.unread = cmp.Or(inbox.unread, err)
		if r != nil {
			inbox.relations = append(inbox.relations, r)
			inbox.Orders = append(inbox.Orders, r.orders...)
			inbox.Problems = append(inbox.Problems, r.problems...)
		}
	}
	return inbox, nil
}

// Complete reports whether Orders holds all that is wanted on a relation,
// which is nothing if it has ended. Only then may the charm delete what it
// keeps for that relation's other requests. It is false for a relation that is
// out of scope.
func (in *Inbox) Complete(ctx context.Context, relation juju.RelationID) (bool, error) {
	if leader, err := in.hook.IsLeader(ctx); err != nil || !leader {
		return false, err
	}
	for _, r := range in.relations {
		if r.relation.ID == relation {
			return r.complete(ctx, in.hook)
		}
	}
	if in.scope != nil && !in.scope.Covers(relation) {
		return false, nil
	}
	return in.hook.RelationEnded(ctx, in.provider.Endpoint, relation)
}

// Publish writes the orders' answers and drops those of withdrawn requests.
// Only what changed is written, and nothing once leadership is lost. An order
// whose certificate the relation has no room for is left denied.
func (in *Inbox) Publish(ctx context.Context) error {
	for _, r := range in.relations {
		if leader, err := in.hook.IsLeader(ctx); err != nil || !leader {
			return err
		}
		if err := r.relation.SetAppData(ctx, r.databag(in.provider.Capabilities)); err != nil {
			return err
		}
	}
	return in.unread
}

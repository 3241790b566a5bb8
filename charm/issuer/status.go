package issuer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gateway-tls/gateway-tls/charm/internal/monitoring"
	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/backend"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

// A summary says how the requests on one relation stand, or on all of them.
type summary struct {
	Issued, Revoked, Expired int
	Refused, Unrenewable     denials
	Facts                    monitoring.Facts
}

// denials counts denials and keeps the words of the first.
type denials struct {
	Count int
	First string
}

func (d *denials) add(other denials) {
	d.Count, d.First = d.Count+other.Count, cmp.Or(d.First, other.First)
}

func denialOf(order *tlscerts.Order, denial *tlscerts.Denial) denials {
	return denials{1, order.Relation.RemoteApp + ": " + denial.Error()}
}

func (s *summary) add(other summary) {
	s.Issued += other.Issued
	s.Revoked += other.Revoked
	s.Expired += other.Expired
	s.Refused.add(other.Refused)
	s.Unrenewable.add(other.Unrenewable)
	s.Facts.Certificates = append(s.Facts.Certificates, other.Facts.Certificates...)
	s.Facts.Requests = append(s.Facts.Requests, other.Facts.Requests...)
}

// report tells the operator how the requests stand, and returns the facts for
// monitoring. A refusal under the policy is the charm doing its job, so it leaves
// the unit active.
func (i *issuer) report() monitoring.Facts {
	all := i.summarise()
	i.Hook.Report(juju.Active("%s issued", count(all.Issued, "certificate")))
	if all.Revoked > 0 {
		i.Hook.Report(juju.Active("%d revoked", all.Revoked))
	}
	if all.Expired > 0 {
		i.Hook.Report(juju.Active("%d expired", all.Expired))
	}
	if d := all.Refused; d.Count > 0 {
		i.Hook.Report(juju.Active("%s refused (%s)", count(d.Count, "request"), d.First))
	}
	if d := all.Unrenewable; d.Count > 0 {
		i.Hook.Report(juju.Active("%s cannot be issued again (%s)", count(d.Count, "certificate"), d.First))
	}
	i.Hook.Report(i.inbox.Problems...)
	return all.Facts
}

// summarise covers every relation, whichever of them this hook has read.
func (i *issuer) summarise() (all summary) {
	read := map[juju.RelationID]summary{}
	for _, order := range i.inbox.Orders {
		s := read[order.Relation.ID]
		s.add(i.summaryOf(order))
		read[order.Relation.ID] = s
	}
	for id, s := range read {
		s.Facts = mostUrgent(s.Facts)
		read[id] = s
	}
	each := juju.Summaries(i.scope, "requests", read)
	for _, id := range slices.Sorted(maps.Keys(each)) {
		all.add(each[id])
	}
	return all
}

func (i *issuer) summaryOf(order *tlscerts.Order) summary {
	s := summary{Facts: i.factsOf(order)}
	switch _, notAfter := order.Chain.Validity(); {
	case order.Revoked:
		s.Revoked = 1
	case order.Chain != nil && i.Now.After(notAfter):
		s.Expired = 1
	case order.Chain != nil:
		s.Issued = 1
	case order.Denial != nil && !order.Held:
		s.Refused = denialOf(order, order.Denial)
	}
	if denial := i.unrenewable[order]; denial != nil {
		s.Unrenewable = denialOf(order, denial)
	}
	return s
}

// reportWaits names the first request at each level of status.
func (i *issuer) reportWaits(requests []*backend.Request) {
	byLevel := map[juju.Level][]juju.Status{}
	for _, r := range requests {
		if status := r.Outcome.Status; status.Level != "" && !slices.Contains(byLevel[status.Level], status) {
			byLevel[status.Level] = append(byLevel[status.Level], status)
		}
	}
	for _, statuses := range byLevel {
		first := statuses[0]
		if len(statuses) > 1 {
			first.Message += fmt.Sprintf(" (and %d more)", len(statuses)-1)
		}
		i.Hook.Report(first)
	}
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

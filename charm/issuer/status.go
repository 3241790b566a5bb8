package issuer

import (
	"errors"
	"fmt"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// reportOrders says how the requests stand. A refusal under the policy is the
// charm doing its job, so it leaves the unit active.
func (i *issuer) reportOrders() {
	var issued, revoked, expired int
	var refused []refusal
	for _, order := range i.inbox.Orders {
		switch _, notAfter := order.Chain.Validity(); {
		case order.Revoked:
			revoked++
		case order.Chain != nil && i.now.After(notAfter):
			expired++
		case order.Chain != nil:
			issued++
		case order.Denial != nil && !order.Held:
			refused = append(refused, refusal{order, order.Denial})
		}
	}
	i.hook.Report(juju.Active("%s issued", count(issued, "certificate")))
	if revoked > 0 {
		i.hook.Report(juju.Active("%d revoked", revoked))
	}
	if expired > 0 {
		i.hook.Report(juju.Active("%d expired", expired))
	}
	if len(refused) > 0 {
		i.hook.Report(juju.Active("%s refused (%s)", count(len(refused), "request"), refused[0]))
	}
	if len(i.stranded) > 0 {
		i.hook.Report(juju.Active("%s cannot be issued again (%s)", count(len(i.stranded), "certificate"), i.stranded[0]))
	}
	for _, problem := range i.inbox.Problems {
		i.hook.Report(problem)
	}
}

// carryOn takes the errors of steps that do not depend on each other. It
// reports those that are statuses, so that they fail no action, and returns the
// rest.
func (i *issuer) carryOn(errs ...error) (rest error) {
	for _, err := range errs {
		if status, ok := errors.AsType[juju.Status](err); ok {
			i.hook.Report(status)
		} else {
			rest = errors.Join(rest, err)
		}
	}
	return rest
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

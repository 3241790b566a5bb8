package issuer

import (
	"errors"
	"fmt"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

// reportOrders says how the requests stand. A refusal under the policy is the
// charm doing its job, so it leaves the unit active.
func (i *issuer) reportOrders() {
	var issued, revoked int
	var refused []*tlscerts.Order
	for _, order := range i.inbox.Orders {
		switch {
		case order.Revoked:
			revoked++
		case order.Chain != nil:
			issued++
		case order.Denial != nil && !order.Held:
			refused = append(refused, order)
		}
	}
	i.hook.Report(juju.Active("%s issued", count(issued, "certificate")))
	if revoked > 0 {
		i.hook.Report(juju.Active("%d revoked", revoked))
	}
	if len(refused) > 0 {
		first := refused[0]
		i.hook.Report(juju.Active("%s refused (%s: %v)", count(len(refused), "request"), first.Relation.RemoteApp, first.Denial))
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

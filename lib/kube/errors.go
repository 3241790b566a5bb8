package kube

import (
	"context"
	"net/http"
	"strings"

	"github.com/juju/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// ErrNotServed matches the error for a [Kind] whose CRD is not installed in any
// of its versions. Other errors match these of github.com/juju/errors: NotFound
// for an absent object or namespace, Forbidden, NotValid for an object that the
// server rejects, AlreadyExists for one that someone else manages, and Timeout
// for a server that is slow or failing.
const ErrNotServed = errors.ConstError("kind not served")

// refusal is an error that arose before any request was sent.
type refusal struct{ error }

func notServed(kind Kind) error {
	return errors.WithType(juju.Blocked("the cluster does not serve the CRD %s (%s); install it",
		kind.fullName(), strings.Join(kind.Versions, " or ")), ErrNotServed)
}

// unserved tells a 404 for a whole kind from one for an object, which names it.
func unserved(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsNotFound(err) {
		return false
	}
	details := status.ErrStatus.Details
	return details == nil || details.Name == "" || apierrors.IsUnexpectedServerError(err)
}

// transient is whether the same request might pass later.
func transient(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return !ok || status.ErrStatus.Code >= 500 || apierrors.IsTooManyRequests(err) || apierrors.IsUnauthorized(err)
}

// internalError is whether the server is up, and answered that it failed.
func internalError(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && status.ErrStatus.Code == http.StatusInternalServerError
}

func failing(what string, err error) juju.Status {
	return juju.Waiting("Kubernetes is failing (%s: %v); will try again", what, err)
}

// Outage returns the failure after which this hook makes no more calls, or nil.
// A write or a delete that is answered with an internal error is not one.
func (c *Client) Outage() error { return c.outage }

// explain words a failed call for the operator.
func (c *Client) explain(op call, err error) error {
	if early, ok := errors.AsType[refusal](err); ok {
		return early.error
	}
	what := op.verb + " " + op.kind.fullName()
	if op.name != "" {
		what = op.verb + " " + op.kind.Ref(op.namespace, op.name).String()
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return c.stop(juju.Waiting("Kubernetes did not answer within %s (%s); will try again", c.options.Timeout, what))
	case op.changes() && internalError(err):
		// A webhook that is down fails only the objects that it is asked about.
		c.writeFailed = true
		c.Poll()
		return errors.WithType(failing(what, err), errors.Timeout)
	case transient(err):
		return c.stop(failing(what, err))
	case apierrors.IsConflict(err):
		c.Poll()
		return juju.Waiting("cannot %s, which changed meanwhile; will try again", what)
	case apierrors.IsNotFound(err):
		return errors.WithType(juju.Blocked("cannot %s: %v; create it or correct the name", what, err), errors.NotFound)
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot "): // RBAC's wording
		if c.hook.Event.Kind == juju.ConfigChanged {
			c.Poll() // juju trust fires this hook before the roles change
		}
		return errors.WithType(juju.Blocked("not allowed to %s; run: juju trust %s --scope=cluster", what, c.hook.Unit.App()), errors.Forbidden)
	}
	return errors.WithType(juju.Blocked("Kubernetes refused to %s: %v", what, err), errors.NotValid)
}

// stop ends this hook's calls.
func (c *Client) stop(status juju.Status) error {
	c.outage = errors.WithType(status, errors.Timeout)
	c.Poll()
	return c.outage
}

// Package kube lets a charm keep Kubernetes objects in step.
//
// A [Client] lasts for one hook and remembers nothing beyond it. Every call has
// a deadline and a bounded number of tries, and once the API server has failed
// to answer the hook makes no more calls. Objects are labelled with their
// owner; one that belongs to anybody else is never changed. [Client.Apply]
// writes only what differs.
//
// Every error from the cluster wraps a [juju.Status] with the cause and the
// next step, so a charm can return it as it is. When waiting may help, the
// client also sets the charm's alarm.
package kube

import (
	"cmp"
	"context"
	"path"
	"slices"
	"time"

	"github.com/juju/errors"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

const (
	defaultTimeout = 10 * time.Second
	maxTries       = 3
	firstPause     = 200 * time.Millisecond
	pollInterval   = 30 * time.Second
)

// Options adjusts a [Client].
type Options struct {
	// Timeout is the deadline of one call, retries included. 0 means 10 s.
	Timeout time.Duration
	// AnyUnit lets a follower write. Otherwise leadership is checked before
	// each write.
	AnyUnit bool
}

// Client is one hook's connection to Kubernetes.
type Client struct {
	// Namespace is the model's.
	Namespace string

	hook    *juju.Hook
	options Options
	rest    *rest.RESTClient
	// outage is the failure that ended this hook's calls.
	outage error
	// writeFailed is whether retries have failed to get a write past an internal
	// error. Later writes that meet one give up at once, to keep the hook short.
	writeFailed bool
	// versions holds, by group, the version that the cluster last served.
	versions map[string]string
	// seen holds what this hook has read or written; nil for an absent object.
	seen map[Ref]*Object
	// documents holds each object's JSON decoded, since one is compared several times.
	documents map[string]document
}

// Connect prepares a client. It makes no call yet.
func Connect(h *juju.Hook, cluster Cluster, options Options) (*Client, error) {
	config, namespace, err := cluster(h)
	var client *rest.RESTClient
	if err == nil {
		config = dynamic.ConfigFor(config)
		config.QPS = -1 // waiting for client-go's own limit could outlast leadership
		config.WarningHandler = rest.NoWarnings{}
		client, err = rest.UnversionedRESTClientFor(config)
	}
	if err != nil {
		return nil, juju.Blocked("cannot find the Kubernetes API server (%v); deploy this charm in a Kubernetes model", err)
	}
	options.Timeout = cmp.Or(options.Timeout, defaultTimeout)
	return &Client{
		Namespace: namespace, hook: h, options: options, rest: client,
		versions: map[string]string{}, seen: map[Ref]*Object{}, documents: map[string]document{},
	}, nil
}

// Poll asks to wake the charm soon, for a change in the cluster that Juju will
// not announce. Hooks in quick succession ask for the same moment, so they do
// not each rewrite the alarm.
func (c *Client) Poll() {
	c.hook.WakeAt(c.hook.Now().Add(pollInterval / 6).Truncate(pollInterval).Add(pollInterval))
}

// Aside returns a client for reads that the hook can do without. It shares what
// c has seen, but a failure that ends its calls does not end those of c.
func (c *Client) Aside() *Client {
	aside := *c
	return &aside
}

// call is one operation on the API.
type call struct {
	verb string // for messages: "read", "list", "write" or "delete"
	kind Kind
	// namespace and name are empty for all of them.
	namespace, name string
	// request builds the request for one version of the kind.
	request func(version string) *rest.Request
}

func (op call) changes() bool { return op.verb == "write" || op.verb == "delete" }

// checkNames refuses a name that would change what the request means: without
// one, it is about every object of the kind.
func (op call) checkNames() error {
	if op.name == "" && op.verb != "list" || len(rest.IsValidPathSegmentName(op.name))+len(rest.IsValidPathSegmentName(op.namespace)) > 0 {
		return errors.WithType(juju.Blocked("%q is not a valid name; configure another", op.kind.Ref(op.namespace, op.name)), errors.NotValid)
	}
	return nil
}

// send makes a call in the first version of its kind that the cluster serves.
func (c *Client) send(ctx context.Context, op call) ([]byte, error) {
	if c.outage != nil {
		return nil, c.outage
	}
	if err := op.checkNames(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()

	versions := op.kind.Versions
	if i := slices.Index(versions, c.versions[op.kind.Group]); i > 0 {
		versions = slices.Concat(versions[i:], versions[:i])
	}
	for _, version := range versions {
		body, err := c.try(ctx, op, version)
		if unserved(err) {
			continue
		}
		if len(versions) > 1 {
			c.versions[op.kind.Group] = version
		}
		if err != nil {
			return nil, c.explain(op, err)
		}
		return body, nil
	}
	return nil, notServed(op.kind)
}

func (c *Client) try(ctx context.Context, op call, version string) ([]byte, error) {
	location := []string{"/apis", op.kind.Group, version}
	if op.kind.Group == "" {
		location = []string{"/api", version}
	}
	for tries, pause := 1, firstPause; ; tries, pause = tries+1, 2*pause {
		if op.changes() {
			if err := c.mayWrite(ctx); err != nil {
				return nil, refusal{err}
			}
		}
		request := op.request(version).AbsPath(path.Join(location...)).MaxRetries(0).
			NamespaceIfScoped(op.namespace, op.namespace != "").Resource(op.kind.Resource)
		if op.name != "" {
			request = request.Name(op.name)
		}
		result := request.Do(ctx)
		err := result.Error()
		if err == nil {
			return result.Raw()
		}
		hopeless := c.writeFailed && op.changes() && internalError(err)
		if !transient(err) || hopeless || tries == maxTries || ctx.Err() != nil {
			return nil, err
		}
		if interrupted := c.hook.Sleep(ctx, pause); interrupted != nil {
			return nil, err
		}
	}
}

func (c *Client) mayWrite(ctx context.Context) error {
	if c.options.AnyUnit {
		return nil
	}
	leader, err := c.hook.IsLeader(ctx)
	if err == nil && !leader {
		return errors.WithType(juju.Waiting("this unit is no longer the leader; the new leader will finish"), errors.Forbidden)
	}
	return err
}

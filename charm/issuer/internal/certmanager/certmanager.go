// Package certmanager is the back end that signs through a cert-manager issuer,
// with one CertificateRequest for each request.
package certmanager

import (
	"context"
	stderrors "errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/backend"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

const (
	// maxCreated keeps one hook short. The rest are created by the next.
	maxCreated = 100
	// A CA issuer answers within a second, so a hook that has created something
	// looks again after pauses that double from firstPause to lastPause.
	firstPause = 100 * time.Millisecond
	lastPause  = 1600 * time.Millisecond
)

// Options is what the charm's options say about every CertificateRequest.
type Options struct {
	Issuer   IssuerRef
	Validity time.Duration
	// Confined is whether CA certificates would need name constraints.
	Confined bool
}

// Complete reports whether every request on a relation is in sight.
type Complete func(context.Context, juju.RelationID) (bool, error)

// Backend signs through cert-manager for one hook.
type Backend struct {
	backend.Env
	options  Options
	inUse    *bool
	complete Complete

	client *kube.Client
	// objects holds our CertificateRequests by name.
	objects map[string]kube.Object
	// created holds the names of those that this hook has tried to create.
	created map[string]bool
}

// New returns the back end. The caller stores inUse, which is set one hook before
// the first object is created, and calls [Sweep] before it clears it.
func New(env backend.Env, options Options, inUse *bool, complete Complete) *Backend {
	return &Backend{Env: env, options: options, inUse: inUse, complete: complete, created: map[string]bool{}}
}

// Open makes no call, so that the policy is applied while Kubernetes is down.
func (b *Backend) Open(context.Context) (backend.Info, error) {
	b.Hook.Report(juju.Active("signing through cert-manager's %s", b.options.Issuer))
	return backend.Info{Service: "cert-manager", Terms: b.terms()}, nil
}

func (b *Backend) terms() string { return b.options.Validity.String() }

// Identify returns the name of the order's CertificateRequest.
func (b *Backend) Identify(order *tlscerts.Order) (name, title string) {
	name = backend.Name(b.Hook.Unit.App(), b.options.Issuer.Group+" "+b.options.Issuer.String(), order)
	return name, "CertificateRequest " + name
}

// Settled goes by the history, so a published certificate needs no object.
func (b *Backend) Settled(r *backend.Request) bool { return r.Current(b.Now) }

// Check refuses what cert-manager's webhook would.
func (b *Backend) Check(order *tlscerts.Order) *tlscerts.Denial {
	if _, err := newRequestSpec(order, b.options); err != nil {
		return backend.Deny(tlscerts.OtherDenial, "%v", err)
	}
	return nil
}

// Advance creates, follows and deletes CertificateRequests.
func (b *Backend) Advance(ctx context.Context, requests []*backend.Request) error {
	if err := b.connect(ctx); err != nil {
		return err
	}
	if !*b.inUse {
		*b.inUse = true
		b.Hook.WakeAt(b.Now)
		return juju.Waiting("switching to cert-manager")
	}
	// Pruning comes first, so that a quota on objects cannot wedge a renewal.
	return stderrors.Join(b.prune(ctx, requests), b.advanceAll(ctx, requests))
}

func (b *Backend) connect(ctx context.Context) (err error) {
	if b.client, err = b.Connect(); err != nil {
		return err
	}
	return b.list(ctx)
}

func (b *Backend) list(ctx context.Context) error {
	objects, err := b.client.List(ctx, requestKind, b.client.Namespace)
	if err != nil {
		return err
	}
	b.objects = map[string]kube.Object{}
	for _, object := range objects {
		b.objects[object.Name] = object
	}
	return nil
}

func (b *Backend) advanceAll(ctx context.Context, requests []*backend.Request) error {
	pending := func(r *backend.Request) bool { return r.Due && r.Outcome.Result == backend.Pending }
	defer func() {
		if slices.ContainsFunc(requests, pending) {
			b.client.Poll()
		}
	}()
	for pause := firstPause; ; pause *= 2 {
		expecting := false
		for _, r := range requests {
			if !pending(r) {
				continue
			}
			if err := b.advance(ctx, r); err != nil {
				return err
			}
			expecting = expecting || pending(r) && b.created[r.Name]
		}
		if !expecting || pause > lastPause {
			return nil
		}
		if err := b.Hook.Sleep(ctx, pause); err != nil {
			return err
		}
		if err := b.list(ctx); err != nil {
			return err
		}
	}
}

func (b *Backend) advance(ctx context.Context, r *backend.Request) error {
	object, exists := b.objects[r.Name]
	if exists && r.Awaits(string(object.UID)) {
		r.Outcome = b.outcomeOf(object, r)
		return nil
	}
	mayCreate := !b.created[r.Name] && len(b.created) < maxCreated
	if mayCreate && exists {
		if err := b.client.Delete(ctx, object); err != nil {
			return err
		}
		delete(b.objects, r.Name)
	}
	// With a finalizer the old object lingers, and Apply would only patch it.
	if !mayCreate || len(object.Finalizers) > 0 {
		r.Outcome.Status = juju.Waiting("waiting to file CertificateRequest %s", r.Name)
		return nil
	}
	return b.create(ctx, r)
}

func (b *Backend) create(ctx context.Context, r *backend.Request) error {
	spec, err := newRequestSpec(r.Order, b.options)
	if err != nil {
		return err
	}
	object := requestKind.New(b.client.Namespace, r.Name, certificateRequest{Spec: spec})
	object.Labels[relationLabel] = r.Relation.ID.String()
	object.Annotations[requirerAnnotation] = r.Relation.RemoteApp
	object.Annotations[termsAnnotation] = b.terms()

	b.created[r.Name] = true
	switch made, err := b.client.Apply(ctx, object); {
	case errors.Is(err, errors.NotValid), errors.Is(err, errors.AlreadyExists):
		r.Outcome = b.rejection(err)
	case err != nil:
		return err
	default:
		b.objects[r.Name], r.Outcome = made, b.outcomeOf(made, r)
	}
	return nil
}

// rejection judges an object that the API server would not take. cert-manager's
// webhook will never change its mind; a quota or another admission rule may.
func (b *Backend) rejection(err error) backend.Outcome {
	if _, why, ok := strings.Cut(err.Error(), `"webhook.cert-manager.io" denied the request: `); ok {
		return backend.Outcome{Result: backend.Invalid, Reason: backend.Quote(why), Terms: b.terms()}
	}
	return backend.Outcome{Result: backend.Denied, Reason: backend.Quote(err.Error()), Terms: b.terms()}
}

func (b *Backend) outcomeOf(object kube.Object, r *backend.Request) backend.Outcome {
	outcome := backend.Outcome{Result: backend.Failed, Reason: "its status cannot be read"}
	var request certificateRequest
	if err := object.Decode(&request); err == nil {
		outcome = request.Status.outcome(r, b.options.Issuer, b.Now)
	}
	outcome.Attempt, outcome.Terms = string(object.UID), object.Annotations[termsAnnotation]
	return outcome
}

// prune deletes the objects of requests that are known to be gone.
func (b *Backend) prune(ctx context.Context, requests []*backend.Request) error {
	unwanted := maps.Clone(b.objects)
	for _, r := range requests {
		delete(unwanted, r.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(unwanted)) {
		gone, err := b.requestGone(ctx, unwanted[name])
		if gone {
			err = b.client.Delete(ctx, unwanted[name])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// requestGone reports whether this hook would have seen an object's request, if
// there still were one.
func (b *Backend) requestGone(ctx context.Context, object kube.Object) (bool, error) {
	if id, err := strconv.Atoi(object.Labels[relationLabel]); err == nil {
		return b.complete(ctx, juju.RelationID(id))
	}
	return true, nil
}

// Sweep deletes all of the application's CertificateRequests.
func Sweep(ctx context.Context, env backend.Env) error {
	b := &Backend{Env: env}
	if err := b.connect(ctx); err != nil && !errors.Is(err, kube.ErrNotServed) {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(b.objects)) {
		if err := b.client.Delete(ctx, b.objects[name]); err != nil {
			return err
		}
	}
	return nil
}

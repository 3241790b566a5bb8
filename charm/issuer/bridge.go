package issuer

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

const (
	// maxFiled keeps one hook short. The rest are filed by the next.
	maxFiled = 100
	// A CA issuer answers within a second, so a hook that has filed something
	// looks again after pauses that double from firstLook to lastLook.
	firstLook = 100 * time.Millisecond
	lastLook  = 1600 * time.Millisecond
)

// A bridge answers orders through cert-manager for one hook.
type bridge struct {
	*issuer
	client *kube.Client
	// objects holds our CertificateRequests by name.
	objects map[string]kube.Object
	jobs    []*job
	filed   int
}

// A job is an order that the policy allows, on its way through cert-manager.
type job struct {
	name  string
	order *tlscerts.Order
	spec  requestSpec
	// filed is whether this hook made its object.
	filed bool
	// status is why it has no certificate yet.
	status juju.Status
}

func (i *issuer) serveFromCertManager(ctx context.Context) error {
	b := &bridge{issuer: i}
	wanted := b.takeJobs()
	i.hook.Report(juju.Active("signing through cert-manager's %s", i.config.issuer))
	defer b.report()
	if err := b.connect(ctx, kube.Options{Timeout: i.config.APITimeout.Duration}); err != nil {
		return err
	}
	if !i.state.Bridged {
		i.state.Bridged = true
		i.hook.WakeAt(i.now)
		return juju.Waiting("switching to cert-manager")
	}
	// Pruning comes first, so that a quota on objects cannot wedge a renewal.
	err := i.carryOn(b.prune(ctx, wanted), b.advanceAll(ctx))
	i.hook.WakeAt(i.state.Roots.prune(i.now))
	return err
}

func (b *bridge) connect(ctx context.Context, options kube.Options) (err error) {
	if b.client, err = kube.Connect(b.hook, b.cluster, options); err != nil {
		return err
	}
	return b.list(ctx)
}

func (b *bridge) list(ctx context.Context) error {
	objects, err := b.client.List(ctx, requestKind(), b.client.Namespace)
	if err != nil {
		return err
	}
	b.objects = map[string]kube.Object{}
	for _, object := range objects {
		b.objects[object.Name] = object
	}
	return nil
}

// takeJobs denies what must not reach cert-manager, and returns the names of
// the objects and tickets to keep.
func (b *bridge) takeJobs() map[string]bool {
	wanted := map[string]bool{}
	for _, order := range b.inbox.Orders {
		name := requestName(b.hook.Unit.App(), order, b.config.issuer)
		if b.state.Tickets[name].settles(order, b.now) {
			wanted[name] = true
			continue
		}
		spec, err := newRequestSpec(order, b.config)
		switch denial := b.config.check(order); {
		case denial != nil:
			b.refuse(order, denial)
		case err != nil:
			b.refuse(order, deny(tlscerts.OtherDenial, "%v", err))
		default:
			wanted[name] = true
			b.jobs = append(b.jobs, &job{name: name, order: order, spec: spec})
		}
	}
	return wanted
}

// advanceAll takes every job as far as it can go in this hook.
func (b *bridge) advanceAll(ctx context.Context) error {
	for pause := firstLook; ; pause *= 2 {
		expecting := false
		for _, j := range b.jobs {
			pending, err := b.advance(ctx, j)
			if err != nil {
				return err
			}
			expecting = expecting || pending && j.filed
		}
		if !expecting || pause > lastLook {
			return nil
		}
		if err := b.hook.Sleep(ctx, pause); err != nil {
			return err
		}
		if err := b.list(ctx); err != nil {
			return err
		}
	}
}

// advance reports whether the job is waiting for cert-manager.
func (b *bridge) advance(ctx context.Context, j *job) (pending bool, err error) {
	j.status = juju.Status{}
	switch b.state.Tickets[j.name].next(j.order, string(b.objects[j.name].UID), b.now) {
	case file:
		return b.file(ctx, j)
	case follow:
		return b.follow(ctx, j)
	case backOff:
		b.backOff(j)
	case rest:
	}
	return false, nil
}

func (b *bridge) file(ctx context.Context, j *job) (pending bool, err error) {
	spent, exists := b.objects[j.name]
	mayFile := !j.filed && b.filed < maxFiled
	if mayFile && exists {
		if err := b.client.Delete(ctx, spent); err != nil {
			return false, err
		}
		delete(b.objects, j.name)
	}
	// With a finalizer the spent object lingers, and Apply would only patch it.
	if !mayFile || len(spent.Finalizers) > 0 {
		j.status = juju.Waiting("waiting to file CertificateRequest %s", j.name)
		return false, nil
	}
	object := requestKind().New(b.client.Namespace, j.name, certificateRequest{Spec: j.spec})
	object.Labels[relationLabel] = j.order.Relation.ID.String()
	object.Annotations[requirerAnnotation] = j.order.Relation.RemoteApp

	j.filed = true
	b.filed++
	made, err := b.client.Apply(ctx, object)
	switch {
	case errors.Is(err, errors.NotValid), errors.Is(err, errors.AlreadyExists):
		b.conclude(j, rejection(err), "")
		return false, nil
	case err != nil:
		return false, err
	}
	b.objects[j.name] = made
	return b.follow(ctx, j)
}

// rejection judges an object that the API server would not take. cert-manager's
// webhook will never change its mind; a quota or another admission rule may.
func rejection(err error) verdict {
	v := verdict{phase: denied, reason: condition{Message: err.Error()}.text()}
	if _, why, ok := strings.Cut(err.Error(), `"webhook.cert-manager.io" denied the request: `); ok {
		v = verdict{phase: invalid, reason: condition{Message: why}.text()}
	}
	return v
}

func (b *bridge) follow(ctx context.Context, j *job) (pending bool, err error) {
	object := b.objects[j.name]
	var request certificateRequest
	v := verdict{phase: failed, reason: "its status cannot be read"}
	if object.Decode(&request) == nil {
		v = request.Status.judge(j.order.CSR, b.now)
	}
	switch v.phase {
	case unapproved:
		j.status = juju.Waiting("CertificateRequest %s is not approved yet; approve it with cmctl, or check the approver", j.name)
	case issuerMissing:
		j.status = juju.Blocked("cert-manager has no %s; create it, or correct cert-manager-issuer", b.config.issuer)
	case issuerNotReady:
		j.status = juju.Waiting("cert-manager's %s is not ready: %s", b.config.issuer, v.reason)
	case inProgress:
		j.status = juju.Waiting("waiting for %s to sign CertificateRequest %s: %s", b.config.issuer, j.name, v.reason)
	case issued:
		return false, b.deliver(ctx, j, v, string(object.UID))
	default:
		b.conclude(j, v, string(object.UID))
		return false, nil
	}
	return true, nil
}

// deliver publishes a certificate once clients have had time to learn its root.
func (b *bridge) deliver(ctx context.Context, j *job, v verdict, uid string) error {
	if len(v.chain) > 1 {
		root, ready, err := b.admit(ctx, v.chain.Top())
		if err != nil {
			return err
		}
		if b.state.Roots.cover(v.chain); !ready {
			j.status = handingOver(root)
			return nil
		}
	}
	j.order.Grant(v.chain)
	b.conclude(j, v, uid)
	return nil
}

func (b *bridge) conclude(j *job, v verdict, uid string) {
	if b.state.Tickets == nil {
		b.state.Tickets = map[string]ticket{}
	}
	t := b.state.Tickets[j.name]
	t.Relation = j.order.Relation.ID
	b.state.Tickets[j.name] = t.after(v, uid, b.hook.Now())
	if v.phase != issued {
		b.backOff(j)
	}
}

// backOff tells the requirer and the operator why there is no certificate. One
// from an earlier issuer stays published while it lasts.
func (b *bridge) backOff(j *job) {
	t := b.state.Tickets[j.name]
	if !b.stands(j.order) {
		j.order.Deny(*deny(tlscerts.OtherDenial, "the request to cert-manager %s", t.Why))
	}
	j.status = juju.Blocked("CertificateRequest %s %s; trying again at %s", j.name, t.Why, words.Time(t.RetryAt))
	if t.Invalid {
		j.status = juju.Blocked("CertificateRequest %s %s; %s must send another request", j.name, t.Why, j.order.Relation.RemoteApp)
	}
}

// report names the first job at each level of status, and sets the alarm.
func (b *bridge) report() {
	for _, t := range b.state.Tickets {
		if b.now.Before(t.RenewAt) {
			b.hook.WakeAt(t.RenewAt)
		}
	}
	counts, first := map[juju.Level]int{}, map[juju.Level]juju.Status{}
	for _, j := range b.jobs {
		level := j.status.Level
		if level == "" {
			continue
		}
		counts[level]++
		first[level] = cmp.Or(first[level], j.status)
		switch t := b.state.Tickets[j.name]; {
		case b.now.Before(t.RetryAt):
			b.hook.WakeAt(t.RetryAt)
		case !t.Invalid:
			b.client.Poll()
		}
	}
	for level, status := range first {
		if counts[level] > 1 {
			status.Message += " (and " + strconv.Itoa(counts[level]-1) + " more)"
		}
		b.hook.Report(status)
	}
}

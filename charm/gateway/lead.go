package gateway

import (
	"context"

	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/ingressauth"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// lead is the leader's hook. Its Juju side goes ahead while Kubernetes is down,
// so that certificates are renewed and removed keys deleted regardless.
func (r *run) lead(ctx context.Context) error {
	r.report(r.config.problems...)
	f := facts{app: r.hook.Unit.App(), now: r.hook.Now()}
	client, clusterErr := r.observeKubernetes(ctx, &f)

	request := r.config.asBefore()
	if r.config.valid() {
		request = r.config.request
		if request.Names.IsEmpty() {
			request.Names = f.entrance.addresses // still "as before" if there are none
		}
	}
	r.sources = r.observeSources(ctx, request, f.cluster)
	f.sources = r.sources
	r.note(r.publishCA(ctx))

	var err error
	f.routes, err = ingress.Provider{Endpoint: ingressEndpoint}.Requests(ctx, r.hook)
	r.note(err)
	f.auth, err = ingressauth.Provider{Endpoint: authEndpoint}.Requests(ctx, r.hook)
	if r.note(clusterErr) || err != nil || f.entrance.layout.Kind == "" {
		r.report(r.sources.statuses()...)
		return err
	}
	if f.secret, err = r.secretData(ctx, f.cluster); err != nil {
		return err
	}
	f.undecided = r.undecided(ctx, f)
	r.converge(ctx, client, f)
	return nil
}

// observeKubernetes fills in the cluster's side of f, as far as it can. There
// is no layout if the options are invalid and none has been applied.
func (r *run) observeKubernetes(ctx context.Context, f *facts) (*kube.Client, error) {
	client, err := kube.Connect(r.hook, r.cluster, kube.Options{Timeout: r.config.timeout})
	if err != nil {
		return nil, err
	}
	cluster, err := observeCluster(ctx, client, r.config)
	if err != nil {
		return nil, err
	}
	f.cluster = cluster
	l, ok := r.config.layout.in(client.Namespace), true
	if !r.config.valid() {
		l, ok = r.appliedLayout(client, cluster)
	}
	if ok {
		f.entrance, err = observeEntrance(ctx, client, l, cluster)
	}
	return client, err
}

// appliedLayout is what stands in for options that cannot be applied. Removals
// and renewals go on under it, and so does a demand for more safety.
func (r *run) appliedLayout(client *kube.Client, cluster *live) (layout, bool) {
	l, ok := cluster.applied(client.Namespace)
	if (!ok || l.Kind == kindUnknown) && len(cluster.owned) > 0 && !r.config.valid() && !r.config.layoutInvalid {
		return r.config.layout.in(client.Namespace), true // no Gateway stands to record another
	}
	l.RequireTLS = l.RequireTLS || r.config.layout.RequireTLS
	l.RequireAuth = l.RequireAuth || r.config.layout.RequireAuth
	return l, ok
}

// undecided finds the routes and filters whose relation this unit cannot read,
// or cannot see and does not know to have ended.
func (r *run) undecided(ctx context.Context, f facts) map[origin]bool {
	undecided := map[origin]bool{}
	listed := func(relation *juju.Relation, unreadable bool, why error) {
		undecided[relationOrigin(relation)] = unreadable && r.note(why)
	}
	for _, request := range f.routes {
		listed(request.Relation, request.State == ingress.Unreadable, request.Err)
	}
	for _, request := range f.auth {
		listed(request.Relation, request.State == ingress.Unreadable, request.Err)
	}
	for _, object := range f.cluster.owned.ofKind(virtualServiceKind, httpRouteKind, envoyFilterKind) {
		if _, seen := undecided[originOf(object)]; !seen {
			undecided[originOf(object)] = r.mayExist(ctx, originOf(object))
		}
	}
	return undecided
}

package gateway

import (
	"context"
	"slices"
	"time"

	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

// source is one place that a certificate comes from.
type source struct {
	origin origin
	// pair is the last good one, or the zero Pair.
	pair pki.Pair
	// good is whether the pair is fit to serve now.
	good   bool
	status juju.Status
	// state is set for a relation that the requirer reported on.
	state tlscerts.State
}

func (s source) hasPair() bool { return s.pair.Key != nil }

// sources lists the sources that exist, in order of precedence.
type sources struct {
	all []source
	// unread is whether a source exists that Juju failed to give.
	unread bool
	// uncertain is whether a source may have a pair that is not known here.
	uncertain bool
}

// serving returns the first source with a good pair, or else the first with
// any: no fault may make HTTPS fall back to HTTP.
func (s sources) serving() (source, bool) {
	i := slices.IndexFunc(s.all, func(s source) bool { return s.good })
	if i < 0 {
		i = slices.IndexFunc(s.all, source.hasPair)
	}
	if i < 0 {
		return source{}, false
	}
	return s.all[i], true
}

func (s sources) has(o origin) bool {
	return slices.ContainsFunc(s.all, func(s source) bool { return s.origin == o })
}

func (s sources) related() bool {
	return slices.ContainsFunc(s.all, func(s source) bool { return s.origin != userOrigin })
}

func (s sources) statuses() []juju.Status {
	served, serving := s.serving()
	var first, standby []juju.Status
	for _, source := range s.all {
		switch {
		case source.status == juju.Status{}:
		case !serving || source.origin == served.origin || source.origin == userOrigin: // which never stands by
			first = append(first, source.status)
		default:
			standby = append(standby, words.Standby(source.status))
		}
	}
	return append(first, standby...)
}

// observeSources reads the user's secret and brings the relations up to date.
// cluster is nil where it is not known.
func (r *run) observeSources(ctx context.Context, request tlscerts.Request, cluster *live) sources {
	var found sources
	if r.config.userSecret != "" {
		user, err := r.observeUserSecret(ctx)
		found.unread = r.note(err)
		found.all, found.uncertain = append(found.all, user), !user.hasPair() && cluster == nil
	}
	related, err := r.observeRelations(ctx, request)
	found.all = append(found.all, related...)
	unread := r.note(err) && r.mayBeRelated(ctx)
	found.unread, found.uncertain = found.unread || unread, found.uncertain || unread
	if cluster == nil {
		return found
	}

	// What is being served stays for as long as its relation may exist, and
	// while a successor might but cannot be read.
	for _, object := range slices.Concat(cluster.owned.ofKind(secretKind), cluster.owned.gateways()) {
		if o := originOf(object); o != "" && !found.has(o) && (unread || r.mayExist(ctx, o)) {
			waiting := juju.Waiting("keeping the certificate from %s until Juju says what became of it", o)
			found.all = append(found.all, source{origin: o, status: waiting})
		}
	}
	for i := range found.all {
		found.all[i].inherit(cluster, r.config.request.Names, r.hook.Now())
	}
	return found
}

func (r *run) observeRelations(ctx context.Context, request tlscerts.Request) ([]source, error) {
	requirer := tlscerts.Requirer{Endpoint: certificatesEndpoint}
	sync := requirer.Sync
	if leader, _ := r.hook.IsLeader(ctx); leader && r.renewing() { // if unknown, the action says so
		sync = requirer.Renew
	}
	certificates, err := sync(ctx, r.hook, request)
	var found []source
	for _, state := range certificates.States {
		status := state.Status
		if state.Good && status.Level == juju.LevelActive {
			if units, err := state.Relation.RemoteUnits(ctx); err == nil && len(units) == 0 {
				status.Message += " (the provider has no units)"
			}
		}
		found = append(found, source{relationOrigin(state.Relation), state.Pair, state.Good, status, state})
	}
	return found, err
}

func (r *run) mayBeRelated(ctx context.Context) bool {
	relations, err := r.hook.Relations(ctx, certificatesEndpoint)
	return err != nil || len(relations) > 0
}

// mayExist reports whether o is a relation that is not known to have ended.
func (r *run) mayExist(ctx context.Context, o origin) bool {
	endpoint, id, ok := o.relation()
	if !ok {
		return false
	}
	ended, err := r.hook.RelationEnded(ctx, endpoint, id)
	return r.note(err) || !ended
}

// inherit gives a source without a pair the one that it last put in the
// cluster. That covers bad input, failed reads and failed commits alike.
func (s *source) inherit(cluster *live, names pki.Names, now time.Time) {
	for _, secret := range cluster.owned.ofKind(secretKind) {
		if !s.hasPair() && originOf(secret) == s.origin {
			s.pair = pairIn(secret)
			s.good = s.hasPair() && unfit(s.pair, names, now) == ""
		}
	}
}

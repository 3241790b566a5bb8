package monitoring

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gateway-tls/gateway-tls/internal/duration"
	"github.com/gateway-tls/gateway-tls/internal/validity"
	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/prometheus"
)

const (
	// answerPatience is how long a request may go unanswered.
	answerPatience = time.Hour
	// closedPatience is how long a gateway may be closed or blocked while its parts start.
	closedPatience = 5 * time.Minute
	// unusedPatience is how long a workload may take to load a certificate.
	unusedPatience = 15 * time.Minute
	// maxText bounds a reason that another application wrote.
	maxText = 500
)

const (
	warning  = "warning"
	critical = "critical"
)

// labels tell apart the rules that share a name.
type labels map[string]string

func (f Facts) rules(app string) []prometheus.Rule {
	var rules []prometheus.Rule
	for _, certificate := range distinct(f.Certificates, Certificate.compare, Certificate.labels) {
		rules = append(append(rules, certificate.series()...), certificate.alerts(app)...)
	}
	for _, request := range distinct(f.Requests, Request.compare, Request.labels) {
		rules = append(rules, request.alert(app))
	}
	if f.Closed != "" {
		closed := alert("GatewayClosed", critical, "vector(1)", nil,
			app+" is closed and serves no clients.", sentence(f.Closed)+" "+seeStatus(app))
		closed.For = closedPatience
		rules = append(rules, closed)
	}
	if f.Blocked != "" {
		blocked := alert("GatewayBlocked", warning, "vector(1)", nil,
			app+" is blocked, and some clients may fail.", sentence(f.Blocked)+" "+seeStatus(app))
		blocked.For = closedPatience
		rules = append(rules, blocked)
	}
	return rules
}

// distinct sorts facts, so that their order changes no databag, and keeps the
// first of those with the same labels, which Prometheus could not tell apart.
func distinct[T any](facts []T, compare func(a, b T) int, labelsOf func(T) labels) []T {
	sorted := slices.SortedStableFunc(slices.Values(facts), compare)
	return slices.CompactFunc(sorted, func(a, b T) bool { return maps.Equal(labelsOf(a), labelsOf(b)) })
}

func (c Certificate) compare(other Certificate) int {
	return cmp.Or(cmp.Compare(c.Name, other.Name), cmp.Compare(c.Source, other.Source), c.NotAfter.Compare(other.NotAfter))
}

func (c Certificate) labels() labels { return labels{"certificate": c.Name, "source": c.Source} }

func (c Certificate) series() []prometheus.Rule {
	record := func(name string, at time.Time) prometheus.Rule {
		return prometheus.Rule{Record: "tls_certificate_" + name + "_timestamp_seconds", Expr: "vector(" + unix(at) + ")", Labels: c.labels()}
	}
	series := []prometheus.Rule{record("not_before", c.NotBefore), record("not_after", c.NotAfter)}
	if c.renews() {
		series = append(series, record("renewal", c.RenewAt))
	}
	return series
}

func (c Certificate) renews() bool { return !c.RenewAt.IsZero() && c.RenewAt.Before(c.NotAfter) }

// alerts measures every margin against the certificate's own times, so that one
// of six days gives as fair a warning as one of a year.
func (c Certificate) alerts(app string) []prometheus.Rule {
	kind, subject := "Certificate", fmt.Sprintf("The certificate %s of %s", c.Name, app)
	if c.CA {
		kind, subject = "CA", fmt.Sprintf("The CA certificate %s of %s", c.Name, app)
	}
	end, warnAt, severity := words.Time(c.NotAfter), c.NotAfter.Add(-c.notice()), warning
	remedy := cmp.Or(c.Remedy, fmt.Sprintf("%s does not renew it; replace it at its source, %s.", app, c.Source))

	var alerts []prometheus.Rule
	if c.Unused != "" {
		unused := alert(kind+"NotInUse", warning, "vector(1)", c.labels(), subject+" is not in use.", sentence(c.Unused))
		unused.For = unusedPatience
		alerts = append(alerts, unused)
	}
	if c.renews() {
		window := c.NotAfter.Sub(c.RenewAt)
		// By then renewal has failed for long, which is worse than a date drawing near.
		warnAt, severity = c.NotAfter.Add(-min(c.notice(), window/3)), critical
		remedy = cmp.Or(c.Remedy, fmt.Sprintf("Check that %s and its source, %s, are running. %s", app, c.Source, seeStatus(app)))
		overdueAt := c.RenewAt.Add(min(window/4, duration.Day))
		alerts = append(alerts, alert("CertificateRenewalOverdue", warning, between(overdueAt, c.NotAfter), c.labels(),
			fmt.Sprintf("%s was due for renewal at %s and expires at %s.", subject, words.Time(c.RenewAt), end), remedy))
	}
	return append(alerts,
		alert(kind+"ExpiresSoon", severity, between(warnAt, c.NotAfter), c.labels(), subject+" expires at "+end+".", remedy),
		alert(kind+"Expired", critical, from(c.NotAfter), c.labels(), subject+" expired at "+end+".", remedy))
}

// notice is how long before its end a certificate is worth an alert. A CA gets
// longer, since all its clients must come to trust the next.
func (c Certificate) notice() time.Duration {
	if c.CA {
		return min(90*duration.Day, c.NotAfter.Sub(c.NotBefore)/3)
	}
	return validity.Warning(c.NotBefore, c.NotAfter)
}

func (r Request) compare(other Request) int {
	// Of two for one certificate, a denied one comes first.
	return cmp.Or(cmp.Compare(r.Name, other.Name), cmp.Compare(r.Source, other.Source), cmp.Compare(other.Denied, r.Denied), r.Since.Compare(other.Since))
}

func (r Request) labels() labels { return labels{"certificate": r.Name, "source": r.Source} }

func (r Request) alert(app string) prometheus.Rule {
	subject, source := fmt.Sprintf("The request of %s for the certificate %s", app, r.Name), cmp.Or(r.Source, "the provider")
	if r.Denied != "" {
		return alert("CertificateRequestDenied", warning, "vector(1)", r.labels(), subject+" failed: "+sentence(r.Denied),
			cmp.Or(r.Remedy, fmt.Sprintf("Correct the request, or the policy of %s. %s", source, seeStatus(app))))
	}
	unanswered := alert("CertificateRequestUnanswered", warning, from(r.Since.Add(answerPatience)), r.labels(), subject+" has had no answer for over an hour.",
		cmp.Or(r.Remedy, fmt.Sprintf("Check that %s is running, and whether the request awaits approval there.", source)))
	if r.Since.IsZero() {
		unanswered.Expr, unanswered.For = "vector(1)", answerPatience
	}
	return unanswered
}

// alert takes plain text, not templates.
func alert(name, severity, expr string, about labels, summary, remedy string) prometheus.Rule {
	all := labels{"severity": severity}
	for key, value := range about {
		all[key] = prometheus.Literal(value)
	}
	return prometheus.Rule{
		Alert: name, Expr: expr, Labels: all,
		Annotations: map[string]string{"summary": prometheus.Literal(summary), "description": prometheus.Literal(remedy)},
	}
}

// from is an expression that has a result from a time on.
func from(start time.Time) string { return "vector(time()) >= " + unix(start) }

// between is an expression that has a result from start until just before end.
func between(start, end time.Time) string { return from(start) + " < " + unix(end) }

func unix(t time.Time) string { return strconv.FormatInt(t.Unix(), 10) }

func seeStatus(app string) string { return "Run `juju status " + app + "` for the cause." }

// sentence puts a reason on one bounded line, with a full stop.
func sentence(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	return strings.TrimSuffix(strings.ToValidUTF8(text[:min(len(text), maxText)], ""), ".") + "."
}

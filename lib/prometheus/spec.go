package prometheus

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/lib/internal/topology"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Job is something to scrape. It needs a Port, Targets or both.
type Job struct {
	// Name tells the jobs apart, if there are several.
	Name string
	// Port is scraped on every unit.
	Port int
	// Targets are scraped once for the application. Each is host:port.
	Targets []string
	// Path is /metrics if empty.
	Path string
	// HTTPS scrapes over TLS. CA holds the roots to trust, as PEM, if Prometheus
	// does not have them. Set [Spec.Host] to a name in the unit's certificate.
	HTTPS bool
	CA    string
	// Interval is Prometheus's own if zero.
	Interval time.Duration
	// Labels are added to every series.
	Labels map[string]string
}

// Rule is an alerting rule or a recording rule: it has Alert or Record.
//
// Its labels gain the model, application and charm. Prometheus's charm confines
// every series in Expr to that application.
type Rule struct {
	// Alert names the alert that fires while Expr gives a result.
	Alert string `json:"alert,omitempty"`
	// Record names the series that holds Expr's result.
	Record string `json:"record,omitempty"`
	// Expr is in PromQL.
	Expr string `json:"expr"`
	// For is how long Expr must give a result before the alert fires.
	For time.Duration `json:"-"`
	// An alert's Labels and Annotations are templates; see [Literal].
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Literal returns a template that gives text, for an alert's label or annotation.
// Use it on text from elsewhere: one broken template loses all the rules.
func Literal(text string) string {
	if !strings.Contains(text, "{{") {
		return text
	}
	return "{{" + strconv.Quote(text) + "}}"
}

var (
	metricName = regexp.MustCompile(`^[a-zA-Z_:][a-zA-Z0-9_:]*$`)
	labelName  = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]*$`)
)

func (s Spec) validate() error {
	for i, job := range s.Jobs {
		if err := job.validate(); err != nil {
			return fmt.Errorf("job %s: %w", cmp.Or(job.Name, strconv.Itoa(i+1)), err)
		}
		if slices.ContainsFunc(s.Jobs[:i], func(other Job) bool { return other.Name == job.Name }) {
			return field.Invalid("two jobs have the name %q; give each its own", job.Name)
		}
	}
	for i, rule := range s.Rules {
		if err := rule.validate(); err != nil {
			return fmt.Errorf("rule %s: %w", cmp.Or(rule.Alert, rule.Record, strconv.Itoa(i+1)), err)
		}
	}
	return nil
}

func (j Job) validate() error {
	for _, target := range j.Targets {
		host, port, _ := net.SplitHostPort(target)
		if _, err := field.ParsePort(port); err != nil || host == "" || strings.ContainsAny(host, "/* ") {
			return field.Invalid("target %s must be host:port", field.Quote(target))
		}
	}
	switch {
	case j.Port == 0 && len(j.Targets) == 0:
		return field.Invalid("it needs a port or targets")
	case j.CA != "" && !j.HTTPS:
		return field.Invalid("it has a CA, so it needs HTTPS")
	case j.Interval < 0:
		return field.Invalid("its interval is negative")
	case j.Port != 0 && field.Port(j.Port) != nil:
		return field.Port(j.Port)
	}
	return checkNames(j.Labels)
}

func (r Rule) validate() error {
	switch {
	case (r.Alert == "") == (r.Record == ""):
		return field.Invalid("it needs either Alert or Record")
	case !metricName.MatchString(r.Alert + r.Record):
		return field.Invalid("its name must be letters, digits, underscores and colons")
	case strings.TrimSpace(r.Expr) == "":
		return field.Invalid("it needs an expression")
	case r.For < 0:
		return field.Invalid("its For is negative")
	case r.Record != "" && (r.For != 0 || len(r.Annotations) > 0):
		return field.Invalid("only an alert has For and Annotations")
	}
	return cmp.Or(checkNames(r.Labels), checkNames(r.Annotations))
}

func checkNames(labels map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if !labelName.MatchString(name) {
			return field.Invalid("the name %s must be letters, digits and underscores", field.Quote(name))
		}
	}
	return nil
}

// The interface's shapes, which are those of Prometheus's own files.
type (
	appData struct {
		Metadata topology.Topology `json:"scrape_metadata"`
		Jobs     []scrapeConfig    `json:"scrape_jobs"`
		Rules    ruleFile          `json:"alert_rules"`
	}
	scrapeConfig struct {
		Name     string         `json:"job_name,omitempty"`
		Path     string         `json:"metrics_path"`
		Static   []staticConfig `json:"static_configs"`
		Scheme   string         `json:"scheme,omitempty"`
		TLS      tlsConfig      `json:"tls_config,omitzero"`
		Interval string         `json:"scrape_interval,omitempty"`
	}
	staticConfig struct {
		Targets []string          `json:"targets"`
		Labels  map[string]string `json:"labels,omitempty"`
	}
	tlsConfig struct {
		CA string `json:"ca_file"` // Prometheus's charm makes the file from this text.
	}
	ruleFile struct {
		Groups []ruleGroup `json:"groups,omitempty"`
	}
	ruleGroup struct {
		Name  string      `json:"name"`
		Rules []groupRule `json:"rules"`
	}
	groupRule struct {
		Rule
		For string `json:"for,omitempty"`
	}
)

func (s Spec) encode(where topology.Topology) (juju.Databag, error) {
	data := appData{Metadata: where, Jobs: []scrapeConfig{}}
	for _, job := range s.Jobs {
		data.Jobs = append(data.Jobs, job.config())
	}
	rules := s.Rules
	if len(s.Jobs) > 0 { // Without a target, HostMetricsMissing would fire for ever.
		rules = slices.Concat(rules, targetAlerts())
	}
	group := ruleGroup{Name: where.ID() + "_rules"}
	for _, rule := range rules {
		labels := map[string]string{"juju_charm": where.Charm}
		maps.Copy(labels, rule.Labels)
		maps.Copy(labels, where.Labels())
		rule.Labels = labels
		group.Rules = append(group.Rules, groupRule{rule, promDuration(rule.For)})
	}
	if len(rules) > 0 {
		data.Rules.Groups = []ruleGroup{group}
	}
	return juju.EncodeDatabag(data)
}

func (j Job) config() scrapeConfig {
	static := staticConfig{Targets: slices.Clone(j.Targets), Labels: j.Labels}
	if j.Port != 0 {
		static.Targets = append(static.Targets, "*:"+strconv.Itoa(j.Port))
	}
	config := scrapeConfig{
		Name: j.Name, Path: "/" + strings.TrimPrefix(cmp.Or(j.Path, "metrics"), "/"), Static: []staticConfig{static},
		TLS: tlsConfig{j.CA}, Interval: promDuration(j.Interval),
	}
	if j.HTTPS {
		config.Scheme = "https"
	}
	return config
}

func targetAlerts() []Rule {
	alert := func(name, expr, summary string) Rule {
		return Rule{
			Alert: name, Expr: expr, For: 5 * time.Minute,
			Labels: map[string]string{"severity": "critical"}, Annotations: map[string]string{"summary": summary},
		}
	}
	return []Rule{
		alert("HostDown", "up < 1", "Prometheus cannot scrape {{ $labels.instance }}. Check that the workload runs and can be reached."),
		alert("HostMetricsMissing", "absent(up)", "Prometheus has no target for {{ $labels.juju_application }}. Check that it has a unit."),
	}
}

// promDuration rounds up to whole seconds, since Prometheus takes no fractions.
// Zero gives empty text.
func promDuration(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return fmt.Sprintf("%ds", (d+time.Second-1)/time.Second)
}

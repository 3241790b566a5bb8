package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gateway-tls/gateway-tls/tests/rig"
)

const prometheusConfig = `
global: {evaluation_interval: 500ms}
rule_files: [rules.json]
`

// Prometheus is a real Prometheus that evaluates a charm's rules. It scrapes
// nothing, and needs no cluster.
type Prometheus struct {
	*rig.Process
	url, dir string
}

// Alert is one that is pending or firing.
type Alert struct {
	// Labels include alertname.
	Labels, Annotations map[string]string
	// State is "firing", or "pending" until the rule has held for long enough.
	State string
}

// Sample is one series in the result of a query.
type Sample struct {
	Labels map[string]string
	Value  float64
}

// StartPrometheus starts a Prometheus, with its files in dir, on the rules in the
// application databag of a prometheus_scrape relation. The caller stops it.
func StartPrometheus(ctx context.Context, dir string, databag map[string]string) (*Prometheus, error) {
	program, err := rig.Program("prometheus")
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(prometheusConfig), 0o600); err != nil {
		return nil, err
	}
	p := &Prometheus{dir: dir}
	if err := p.start(ctx, program); err != nil {
		return nil, err
	}
	if err := p.Load(ctx, databag); err != nil {
		p.Stop()
		return nil, err
	}
	return p, nil
}

func (p *Prometheus) start(ctx context.Context, program string) error {
	ports, err := rig.ReservePorts(1)
	if err != nil {
		return err
	}
	p.url = "http://" + rig.Address(ports[0])
	cmd := exec.Command(program, "--web.listen-address="+rig.Address(ports[0]), "--web.enable-lifecycle")
	cmd.Dir, cmd.Env = p.dir, []string{}
	if p.Process, err = rig.Start(cmd, p.dir); err != nil {
		return err
	}
	err = p.Await(ctx, Answers(p.url+"/-/ready"))
	if err != nil {
		p.Stop()
	}
	return err
}

// Load replaces the rules with those in a databag, as Prometheus's charm does when
// the relation changes. It fails if Prometheus refuses them.
func (p *Prometheus) Load(ctx context.Context, databag map[string]string) error {
	if err := os.WriteFile(filepath.Join(p.dir, "rules.json"), []byte(databag["alert_rules"]), 0o600); err != nil {
		return err
	}
	if _, err := p.call(ctx, http.MethodPost, "/-/reload"); err != nil {
		return fmt.Errorf("%w\n%s", err, p.Log())
	}
	return nil
}

// Alerts waits until every rule has been evaluated anew, and returns the alerts.
// It fails if the evaluation of a rule did.
func (p *Prometheus) Alerts(ctx context.Context) (alerts []Alert, err error) {
	asked := time.Now()
	var failure error
	err = rig.Eventually(ctx, func(ctx context.Context) error {
		var answer struct {
			Groups []struct {
				LastEvaluation time.Time
				Rules          []struct {
					Name, LastError string
					Alerts          []Alert
				}
			}
		}
		if err := p.get(ctx, "/api/v1/rules", &answer); err != nil {
			return err
		}
		alerts = nil
		for _, group := range answer.Groups {
			// A round is evaluated at the time when it was due, up to an interval ago.
			if group.LastEvaluation.Before(asked.Add(time.Second)) {
				return fmt.Errorf("the rules were last evaluated at %s", group.LastEvaluation)
			}
			for _, rule := range group.Rules {
				if rule.LastError != "" {
					failure = fmt.Errorf("rule %s failed: %s", rule.Name, rule.LastError)
				}
				alerts = append(alerts, rule.Alerts...)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return alerts, failure
}

// Query evaluates an expression as of a time, which may be in the future.
func (p *Prometheus) Query(ctx context.Context, expr string, at time.Time) ([]Sample, error) {
	var answer struct {
		Result []struct {
			Metric map[string]string
			Value  [2]json.Number
		}
	}
	query := url.Values{"query": {expr}, "time": {at.Format(time.RFC3339Nano)}}
	if err := p.get(ctx, "/api/v1/query?"+query.Encode(), &answer); err != nil {
		return nil, err
	}
	var samples []Sample
	for _, result := range answer.Result {
		value, err := strconv.ParseFloat(result.Value[1].String(), 64)
		if err != nil {
			return nil, err
		}
		samples = append(samples, Sample{result.Metric, value})
	}
	return samples, nil
}

func (p *Prometheus) get(ctx context.Context, path string, data any) error {
	body, err := p.call(ctx, http.MethodGet, path)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, &struct{ Data any }{data})
}

func (p *Prometheus) call(ctx context.Context, method, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, p.url+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answers %s: %s", path, response.Status, body)
	}
	return body, err
}

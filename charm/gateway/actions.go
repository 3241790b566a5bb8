package gateway

import (
	"context"
	"fmt"
	"strings"

	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

const (
	showAction  = "show-certificate"
	renewAction = "renew-certificate"
)

func (r *run) renewing() bool {
	return r.hook.Event.Action != nil && r.hook.Event.Action.Name == renewAction
}

// answer gives an action's results. The work was the reconciling before it.
func (r *run) answer(ctx context.Context, action *juju.Action) error {
	switch action.Name {
	case showAction:
		return r.showCertificate(ctx, action)
	case renewAction:
		return r.reportRenewal(ctx, action)
	}
	return action.Fail(ctx, "unknown action %q", action.Name)
}

// certificateReport is the result of show-certificate.
type certificateReport struct {
	Source         string `json:"source,omitempty"`
	Names          string `json:"names,omitempty"`
	Issuer         string `json:"issuer,omitempty"`
	Serial         string `json:"serial,omitempty"`
	NotBefore      string `json:"not-before,omitempty"`
	NotAfter       string `json:"not-after,omitempty"`
	NextRenewal    string `json:"next-renewal,omitempty"`
	PendingRequest string `json:"pending-request,omitempty"`
	LastError      string `json:"last-error,omitempty"`
	Chain          string `json:"chain,omitempty"`
}

func (r *run) showCertificate(ctx context.Context, action *juju.Action) error {
	if len(r.sources.all) == 0 {
		return action.Fail(ctx, "there is no certificate; integrate a certificate provider or set tls-secret-id")
	}
	shown, serving := r.sources.serving()
	if !serving {
		shown = r.sources.all[0]
	}
	report := certificateReport{Source: string(shown.origin), LastError: r.problems()}
	if relation := shown.state.Relation; relation != nil {
		report.Source = fmt.Sprintf("%s (%s)", relation.RemoteApp, relation)
	}
	if chain := shown.pair.Chain; serving {
		notBefore, notAfter := chain.Validity()
		report.Names, report.Issuer = pki.CertificateNames(chain.Leaf()).String(), chain.Leaf().Issuer.String()
		report.Serial = chain.Leaf().SerialNumber.Text(16)
		report.NotBefore, report.NotAfter, report.Chain = words.Time(notBefore), words.Time(notAfter), chain.PEM()
	}
	if next := shown.state.NextRequest; !next.IsZero() {
		report.NextRenewal = words.Time(next)
	}
	for _, source := range r.sources.all {
		if source.state.Pending != nil {
			report.PendingRequest += pki.EncodeRequest(source.state.Pending)
		}
	}
	return action.SetResults(ctx, report)
}

// problems joins what is wrong with the sources, the options and the cluster.
func (r *run) problems() string {
	var messages []string
	seen := map[juju.Status]bool{}
	for _, status := range append(r.sources.statuses(), r.statuses...) {
		if status.Level != juju.LevelActive && !seen[status] {
			messages, seen[status] = append(messages, status.Message), true
		}
	}
	return strings.Join(messages, "; ")
}

func (r *run) reportRenewal(ctx context.Context, action *juju.Action) error {
	leader, err := r.hook.IsLeader(ctx)
	if err != nil {
		return err
	}
	if !leader {
		return action.Fail(ctx, "only the leader can renew; run: juju run %s/leader %s", r.hook.Unit.App(), renewAction)
	}
	var outcomes []string
	for _, source := range r.sources.all {
		if outcome := renewalOutcome(source.state); outcome != "" {
			outcomes = append(outcomes, outcome)
		}
	}
	switch {
	case len(outcomes) > 0:
		return action.SetResults(ctx, struct {
			Result string `json:"result"`
		}{strings.Join(outcomes, "; ")})
	case r.problems() != "":
		return action.Fail(ctx, "nothing was requested: %s", r.problems())
	case r.sources.has(userOrigin):
		return action.Fail(ctx, "the certificate comes from tls-secret-id; replace it with juju update-secret")
	}
	return action.Fail(ctx, "there is no provider to ask; integrate one on %s", certificatesEndpoint)
}

func renewalOutcome(state tlscerts.State) string {
	switch {
	case !state.NextRequest.IsZero():
		return fmt.Sprintf("will ask %s at %s, 30 s after the last request", state.Relation.RemoteApp, words.Time(state.NextRequest))
	case state.Pending != nil:
		return "requested a new certificate from " + state.Relation.RemoteApp
	}
	return ""
}

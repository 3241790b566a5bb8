package gateway

import (
	"context"
	"fmt"
	"strings"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/certs"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

const (
	showAction  = "show-certificate"
	renewAction = "renew-certificate"
)

// certificateParams are those of the actions on certificates.
type certificateParams struct {
	// Host is the name that the action is about, or "".
	Host  string `json:"host"`
	Force bool   `json:"force"`
}

func readParams(ctx context.Context, action *juju.Action) (params certificateParams, err error) {
	if err := action.Params(ctx, &params); err != nil {
		return params, err
	}
	params.Host, err = config.ParseName(params.Host)
	return params, err
}

// renewal returns what the running action asks to renew, or nil.
func (r *run) renewal(ctx context.Context) *certs.Renewal {
	action := r.hook.Event.Action
	if action == nil || action.Name != renewAction {
		return nil
	}
	params, err := readParams(ctx, action)
	if err != nil {
		return nil // the action's answer says why
	}
	return &certs.Renewal{Host: params.Host, Force: params.Force}
}

// chosenCertificates returns the certificate that serves the action's host, or
// every certificate if the action names no host.
func (r *run) chosenCertificates(ctx context.Context, action *juju.Action) (certs.Set, error) {
	params, err := readParams(ctx, action)
	host := params.Host
	if err != nil || host == "" {
		return r.certificates, err
	}
	if certificate, ok := r.certificates.For(host); ok {
		return certs.Set{certificate}, nil
	}
	return nil, fmt.Errorf("no certificate is for %s; give a name from hosts or csr-domain-name", host)
}

// answer gives an action's results. Its work was done earlier in the hook.
func (r *run) answer(ctx context.Context, action *juju.Action) error {
	switch action.Name {
	case showAction:
		return r.showCertificate(ctx, action)
	case renewAction:
		return r.reportRenewal(ctx, action)
	case routesAction:
		return r.showRoutes(ctx, action)
	case checkAction:
		return r.checkGateway(ctx, action)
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
	chosen, err := r.chosenCertificates(ctx, action)
	if err != nil {
		return action.Fail(ctx, "host: %v", err)
	}
	var certificate certs.Certificate
	if len(chosen) > 0 {
		certificate = chosen[0]
	}
	switch {
	case len(certificate.Sources) == 0 && len(chosen) > 1:
		return action.Fail(ctx, "there is no default certificate; choose a host, as in host=%s", chosen[1].Host)
	case len(certificate.Sources) == 0:
		return action.Fail(ctx, "there is no certificate; integrate a certificate provider or set tls-secret-id")
	}
	shown, serving := certificate.Serving()
	if !serving {
		shown = certificate.Sources[0]
	}
	report := certificateReport{Source: string(shown.Origin), LastError: r.problems()}
	if relation := shown.State.Relation; relation != nil {
		report.Source = fmt.Sprintf("%s (%s)", relation.RemoteApp, relation)
	}
	if chain := shown.Pair.Chain; serving {
		notBefore, notAfter := chain.Validity()
		report.Names, report.Issuer = pki.CertificateNames(chain.Leaf()).String(), chain.Leaf().Issuer.String()
		report.Serial = chain.Leaf().SerialNumber.Text(16)
		report.NotBefore, report.NotAfter, report.Chain = words.Time(notBefore), words.Time(notAfter), chain.PEM()
	}
	if next := shown.State.NextRequest; !next.IsZero() {
		report.NextRenewal = words.Time(next)
	}
	for _, source := range certificate.Sources {
		if source.State.Pending != nil {
			report.PendingRequest += pki.EncodeRequest(source.State.Pending)
		}
	}
	return action.SetResults(ctx, report)
}

// problems joins what is wrong with the sources, the options and the cluster.
func (r *run) problems() string {
	return joinMessages(append(r.certificates.Conditions(), r.conditions...), func(c model.Condition) bool { return c.Level != juju.LevelActive })
}

func (r *run) reportRenewal(ctx context.Context, action *juju.Action) error {
	leader, err := r.hook.IsLeader(ctx)
	if err != nil {
		return err
	}
	if !leader {
		return action.Fail(ctx, "only the leader can renew; run: juju run %s/leader %s", r.hook.Unit.App(), renewAction)
	}
	chosen, err := r.chosenCertificates(ctx, action)
	if err != nil {
		return action.Fail(ctx, "host: %v", err)
	}
	var outcomes []string
	var pending string
	var own model.Origin
	for _, certificate := range chosen {
		for _, source := range certificate.Sources {
			if outcome := renewalOutcome(source.State); outcome != "" {
				outcomes = append(outcomes, strings.TrimPrefix(certificate.Host+": "+outcome, ": "))
			} else if !source.Origin.IsRelation() {
				own = source.Origin
			}
			if state := source.State; state.Pending != nil && (state.AlreadyPending || state.NextRequest.IsZero()) {
				pending += pki.EncodeRequest(state.Pending)
			}
		}
	}
	switch {
	case len(outcomes) > 0:
		return action.SetResults(ctx, struct {
			Result         string `json:"result"`
			PendingRequest string `json:"pending-request,omitempty"`
		}{strings.Join(outcomes, "; "), pending})
	case r.problems() != "":
		return action.Fail(ctx, "nothing was requested: %s", r.problems())
	case own != "":
		return action.Fail(ctx, "the certificate comes from %s; replace it with juju update-secret", own)
	}
	return action.Fail(ctx, "there is no provider to ask; integrate one on %s", certs.Endpoint)
}

func renewalOutcome(state tlscerts.State) string {
	switch {
	case state.AlreadyPending:
		return fmt.Sprintf("the request of %s is still pending with %s; to replace it, add force=true", words.Time(state.Requested), state.Relation.RemoteApp)
	case !state.NextRequest.IsZero():
		return fmt.Sprintf("will ask %s at %s, 30 s after the last request", state.Relation.RemoteApp, words.Time(state.NextRequest))
	case state.Pending != nil:
		return "requested a new certificate from " + state.Relation.RemoteApp
	}
	return ""
}

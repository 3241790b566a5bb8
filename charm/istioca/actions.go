package istioca

import (
	"context"
	"fmt"
	"strings"

	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

const (
	showAction    = "show-certificate"
	renewAction   = "renew-certificate"
	restartAction = "restart-istiod"
)

func (r *run) runs(action string) bool {
	return r.hook.Event.Action != nil && r.hook.Event.Action.Name == action
}

// restartIstiod restarts every revision, and gives them time to come back.
func (r *run) restartIstiod(ctx context.Context) error {
	for _, istiod := range r.mesh.istiods {
		if err := r.mesh.client.Restart(ctx, istiod); err != nil {
			return err
		}
		r.restarted = append(r.restarted, istiod.String())
	}
	r.mesh.bundle.Expected = r.hook.Now().Add(reloadDelay)
	return r.mesh.write(ctx)
}

// outcome is the result of an action that has nothing to show.
type outcome struct {
	Result string `json:"result"`
}

// answer gives an action's results. Its work was done in reconciling.
func (r *run) answer(ctx context.Context, action *juju.Action) error {
	leads, err := r.hook.IsLeader(ctx)
	switch {
	case err != nil:
		return err
	case !leads:
		return action.Fail(ctx, "only the leader manages cacerts; run: juju run %s/leader %s", r.hook.Unit.App(), action.Name)
	case r.runs(renewAction):
		return r.answerRenewal(ctx, action)
	case r.runs(showAction):
		return r.showCertificate(ctx, action)
	case r.mesh != nil && !r.mesh.bundle.signer.exists():
		return action.Fail(ctx, "istiod was not restarted, since without cacerts it would return to a root of its own: %s", r.problems())
	case len(r.restarted) == 0 || len(r.restarted) < len(r.mesh.istiods):
		return action.Fail(ctx, "istiod was not restarted: %s", r.problems())
	}
	return action.SetResults(ctx, outcome{"restarted " + strings.Join(r.restarted, ", ")})
}

func (r *run) answerRenewal(ctx context.Context, action *juju.Action) error {
	var results []string
	for _, state := range r.certs.States {
		switch provider := state.Relation.RemoteApp; {
		case !state.NextRequest.IsZero():
			results = append(results, fmt.Sprintf("will ask %s at %s, 30 s after the last request", provider, words.Time(state.NextRequest)))
		case state.Pending != nil:
			results = append(results, "requested a new CA from "+provider)
		}
	}
	if len(results) == 0 {
		return action.Fail(ctx, "nothing was requested: %s", r.problems())
	}
	return action.SetResults(ctx, outcome{strings.Join(results, "; ")})
}

// certificateReport is the result of show-certificate.
type certificateReport struct {
	Source         string `json:"source,omitempty"`
	Issuer         string `json:"issuer"`
	Serial         string `json:"serial"`
	NotBefore      string `json:"not-before"`
	NotAfter       string `json:"not-after"`
	NextRenewal    string `json:"next-renewal,omitempty"`
	LastError      string `json:"last-error,omitempty"`
	Chain          string `json:"chain"`
	Roots          string `json:"roots"`
	PublishedRoots string `json:"published-roots,omitempty"`
}

func (r *run) showCertificate(ctx context.Context, action *juju.Action) error {
	if r.mesh == nil || !r.mesh.bundle.signer.exists() {
		return action.Fail(ctx, "there is no CA to show: %s", r.problems())
	}
	b := r.mesh.bundle
	ca := b.signer.Chain.Leaf()
	notBefore, notAfter := b.signer.Chain.Validity()
	report := certificateReport{
		Issuer: ca.Issuer.String(), Serial: ca.SerialNumber.Text(16), NotBefore: words.Time(notBefore), NotAfter: words.Time(notAfter),
		LastError: r.problems(), Chain: b.signer.Chain.PEM(),
		Roots: b.roots.pem(), PublishedRoots: r.mesh.published,
	}
	if source, ok := r.source(b.signer); ok {
		report.Source = fmt.Sprintf("%s (%s)", source.Relation.RemoteApp, source.Relation)
		if !source.NextRequest.IsZero() {
			report.NextRenewal = words.Time(source.NextRequest)
		}
	}
	return action.SetResults(ctx, report)
}

// problems joins the statuses that are not active.
func (r *run) problems() string {
	var messages []string
	for _, status := range r.statuses {
		if status.Level != juju.LevelActive {
			messages = append(messages, status.Message)
		}
	}
	return strings.Join(messages, "; ")
}

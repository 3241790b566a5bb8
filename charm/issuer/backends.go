package issuer

import (
	"context"
	"errors"

	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/acme"
	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/backend"
	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/certmanager"
	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/localca"
)

// backEnd returns the back end that the options choose.
func (i *issuer) backEnd() backend.Backend {
	c := i.config
	switch c.source {
	case importedCA:
		return localca.NewImported(i.Env, c.localTerms(), c.CASecret)
	case certManager:
		options := certmanager.Options{Issuer: c.issuer, Validity: c.Validity.Duration, Confined: !c.Domains.IsEmpty()}
		return certmanager.New(i.Env, options, &i.state.UsesCertManager, i.inbox.Complete)
	case acmeServer:
		return i.acme()
	}
	return i.ownCA()
}

func (i *issuer) acme() *acme.Backend { return acme.New(i.Env, i.config.acme, &i.state.ACME) }

func (i *issuer) ownCA() *localca.Own {
	root := localca.RootOptions{CommonName: i.config.CommonName, Validity: i.config.RootValidity.Duration}
	return localca.NewOwn(i.Env, i.config.localTerms(), root, &i.state.CA, localca.Trust{Roots: &i.state.Roots, Notice: i.notice})
}

// tidy removes what back ends and CAs that are no longer in use have left.
func (i *issuer) tidy(ctx context.Context) error {
	var sweepErr error
	if i.state.UsesCertManager && i.config.source != certManager {
		sweepErr = certmanager.Sweep(ctx, i.Env)
		i.state.UsesCertManager = sweepErr != nil
	}
	if i.config.source != acmeServer {
		sweepErr = errors.Join(sweepErr, acme.Leave(ctx, i.Env, &i.state.ACME))
	}
	removeErr := i.state.CA.RemoveKeys(ctx, i.Hook, i.stored.discarded)
	if len(i.state.CA.Discarded) > 0 {
		i.scope.Unfinished() // the next hook removes what this one discarded
	}
	return errors.Join(sweepErr, removeErr)
}

// remove deletes the application's Kubernetes objects when the last unit goes,
// leader or not. The histories stay, so scaling up again orders nothing twice.
func (i *issuer) remove(ctx context.Context) error {
	// Either may be out of reach by now, so each is only a hint.
	_, _ = i.readConfig(ctx), i.loadState(ctx)
	hasRequests := i.config.source == certManager || i.state.UsesCertManager
	hasService := i.config.source == acmeServer || i.state.ACME.Route.Pod != ""
	if !hasRequests && !hasService {
		return nil
	}
	goal, err := i.Hook.GoalState(ctx)
	if err != nil || goal.PlannedUnits() > 0 {
		return err
	}
	i.Kube.AnyUnit = true
	if hasRequests {
		err = certmanager.Sweep(ctx, i.Env)
	}
	if hasService {
		err = errors.Join(err, acme.DeleteService(ctx, i.Env))
	}
	return err
}

package gateway

import (
	"context"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// outcome says how the routes fared.
type outcome struct {
	routed map[origin]bool
	// statuses names those that the cluster refused.
	statuses []juju.Status
}

// check asks whether the cluster would take the plan's core, and changes nothing.
func (p plan) check(ctx context.Context, client *kube.Client) error {
	for _, object := range p.core {
		if err := client.Check(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

func (p plan) apply(ctx context.Context, client *kube.Client) (outcome, error) {
	result := outcome{routed: map[origin]bool{}}
	rewritten := map[kube.Ref]bool{}
	if err := deleteAll(ctx, client, p.withdraw); err != nil {
		return result, err
	}
	if err := applyAll(ctx, client, p.core); err != nil {
		return result, err
	}
	for _, route := range p.routes {
		_, err := client.Apply(ctx, route.object)
		status, refused := errors.AsType[juju.Status](err)
		switch {
		case err == nil:
			result.routed[relationOrigin(route.relation)], rewritten[route.object.Ref()] = true, true
		case refused && status.Level == juju.LevelBlocked:
			result.statuses = append(result.statuses, routeProblem(route.relation, status.Message))
		default:
			return result, err
		}
	}
	stillPlain := p.plainRoutes.where(func(route kube.Object) bool { return !rewritten[route.Ref()] })
	if err := deleteAll(ctx, client, append(stillPlain, p.prune...)); err != nil {
		return result, err
	}
	return result, applyAll(ctx, client, p.finish)
}

func applyAll(ctx context.Context, client *kube.Client, all objects) error {
	for _, object := range all {
		if _, err := client.Apply(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

func deleteAll(ctx context.Context, client *kube.Client, all objects) error {
	for _, object := range all {
		if err := client.Delete(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

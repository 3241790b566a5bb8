// Package stage starts the servers that the demo, the playground and the tests
// of the how-to guides share: a cluster, minijuju and Traefik, all on loopback.
package stage

import (
	"context"
	"errors"
	"slices"

	"github.com/gateway-tls/gateway-tls/tests/cluster"
	"github.com/gateway-tls/gateway-tls/tests/jujucli"
	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// Stage is a minijuju controller and a gateway on a cluster.
type Stage struct {
	Cluster *cluster.Cluster
	Juju    *jujucli.Client
	// Traefik serves listeners on ports 80 and 443. It is nil on a machine
	// without Traefik.
	Traefik *cluster.Traefik

	stops []func()
}

// Start starts a stage on a cluster of its own, adds and selects a model, and
// reports each step.
func Start(ctx context.Context, out Screen, modelName string, crds ...cluster.CRDs) (*Stage, *jujucli.Model, error) {
	out.Chapter("Starting the servers, all on loopback")
	c, err := cluster.Start(ctx, crds...)
	if err != nil {
		return nil, nil, err
	}
	out.Checked("etcd and kube-apiserver, with the Gateway API CRDs, at %s", c.URL)

	s, err := On(ctx, c)
	if err != nil {
		c.Stop()
		return nil, nil, err
	}
	s.stops = slices.Insert(s.stops, 0, c.Stop)
	if s.Traefik == nil {
		out.Note("Traefik is not on this machine, so no request can be sent through a gateway.")
	} else {
		out.Checked("Traefik as the gateway, with port 80 on %d and port 443 on %d", s.Traefik.HTTPPort, s.Traefik.HTTPSPort)
	}

	model, err := s.Juju.AddModel(ctx, modelName)
	if err == nil {
		err = s.Juju.Switch(ctx, model)
	}
	if err != nil {
		s.Stop()
		return nil, nil, err
	}
	out.Checked("minijuju, which stands in for Juju below, with the model %s", modelName)
	return s, model, nil
}

// On starts a stage without a model on a cluster that other stages may share.
// Its gateway serves the named models, or with none every model.
func On(ctx context.Context, c *cluster.Cluster, models ...string) (*Stage, error) {
	juju, err := jujucli.Minijuju(c.Kubeconfig)
	if err != nil {
		return nil, err
	}
	s := &Stage{Cluster: c, Juju: juju, stops: []func(){juju.Stop}}
	s.Traefik, err = c.StartWebTraefik(ctx, models...)
	switch {
	case errors.Is(err, rig.ErrMissing):
		return s, nil
	case err != nil:
		s.Stop()
		return nil, err
	}
	s.stops = append(s.stops, s.Traefik.Stop)
	return s, nil
}

// Stop stops what the stage started and removes its files.
func (s *Stage) Stop() {
	for _, stop := range slices.Backward(s.stops) {
		stop()
	}
	s.stops = nil
}

package main

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gateway-tls/gateway-tls/tests/cluster"
	"github.com/gateway-tls/gateway-tls/tests/jujucli"
	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// stage is the running servers, and what one scene leaves for the next.
type stage struct {
	out     screen
	cluster *cluster.Cluster
	traefik *cluster.Traefik // nil on a machine without Traefik
	juju    *jujucli.Client
	model   *jujucli.Model

	ca    []byte
	first *x509.Certificate
}

// set starts the servers.
func (s *stage) set(ctx context.Context) (err error) {
	s.out.chapter("Starting the servers, all on loopback")
	if s.cluster, err = cluster.Start(ctx, cluster.GatewayAPI); err != nil {
		return err
	}
	s.out.checked("etcd and kube-apiserver, with the Gateway API CRDs, at %s", s.cluster.URL)

	if s.juju, err = jujucli.Minijuju(s.cluster.Kubeconfig); err != nil {
		return err
	}
	if s.model, err = s.juju.AddModel(ctx, modelName); err != nil {
		return err
	}
	s.out.checked("minijuju, which stands in for Juju below, with the model %s", modelName)

	s.traefik, err = s.cluster.StartTraefik(ctx, modelName)
	if errors.Is(err, rig.ErrMissing) {
		s.out.note("Traefik is not on this machine, so no request is sent through a gateway.")
		s.out.note("The handshake is checked on the Secret's contents instead.")
		return nil
	} else if err != nil {
		return err
	}
	s.out.checked("Traefik as the gateway, on ports %d (HTTP) and %d (HTTPS)", s.traefik.HTTPPort, s.traefik.HTTPSPort)
	return nil
}

// strike stops whatever set started.
func (s *stage) strike() {
	if s.juju != nil {
		s.juju.Stop()
	}
	if s.cluster != nil {
		s.cluster.Stop()
	}
}

// run shows a juju command, runs it and shows what it printed.
func (s *stage) run(ctx context.Context, args ...string) error {
	s.out.command(append([]string{"juju"}, args...)...)
	out, err := s.model.Command(ctx, args...).CombinedOutput()
	s.out.output(string(out))
	return err
}

func (s *stage) deployCharm(ctx context.Context, name string, flags ...string) error {
	path, err := rig.Charm(name)
	if err != nil {
		return err
	}
	if here, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(here, path); err == nil {
			path = "./" + relative
		}
	}
	return s.run(ctx, append([]string{"deploy", path}, flags...)...)
}

// awaitActive waits until gateway-tls is active with a matching message, and
// shows the table of units from juju status.
func (s *stage) awaitActive(ctx context.Context, message string) error {
	if _, err := s.model.Await(ctx, jujucli.Reports("gateway-tls", "active", regexp.MustCompile(message))); err != nil {
		return err
	}
	s.out.command("juju", "status")
	status, err := s.model.Run(ctx, "status")
	for table := range strings.SplitSeq(status, "\n\n") {
		if strings.HasPrefix(table, "Unit") {
			s.out.output(table)
		}
	}
	return err
}

func (s *stage) listSecrets(ctx context.Context) error {
	args := []string{"--namespace", modelName, "get", "secrets"}
	s.out.command(append([]string{"kubectl"}, args...)...)
	out, err := s.cluster.Kubectl(ctx, args...)
	if err == nil && out == "" {
		out = fmt.Sprintf("No resources found in %s namespace.", modelName) // kubectl says this on stderr
	}
	s.out.output(out)
	return err
}

// visit shows a request through Traefik once it gives the wanted page.
func (s *stage) visit(ctx context.Context, url, want string) (rig.Page, error) {
	page, err := s.traefik.Site(host).Await(ctx, url, s.ca, want)
	if err == nil {
		s.out.checked("GET %s → %s", url, page)
	}
	return page, err
}

package main

import (
	"context"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gateway-tls/gateway-tls/tests/jujucli"
	"github.com/gateway-tls/gateway-tls/tests/playground/stage"
	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// story is the running servers, and what one scene leaves for the next.
type story struct {
	*stage.Stage
	out   stage.Screen
	model *jujucli.Model

	ca    []byte
	first *x509.Certificate
}

// run shows a juju command, runs it and shows what it printed.
func (s *story) run(ctx context.Context, args ...string) error {
	s.out.Command(append([]string{"juju"}, args...)...)
	out, err := s.model.Command(ctx, args...).CombinedOutput()
	s.out.Output(string(out))
	return err
}

func (s *story) deployCharm(ctx context.Context, name string, flags ...string) error {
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
func (s *story) awaitActive(ctx context.Context, message string) error {
	standIn := func(jujucli.Status) error { return s.Cluster.AcceptGateways(ctx, modelName) } // it leaves Traefik's class alone
	if _, err := s.model.Await(ctx, standIn, jujucli.Reports("gateway-tls", "active", regexp.MustCompile(message))); err != nil {
		return err
	}
	s.out.Command("juju", "status")
	status, err := s.model.Run(ctx, "status")
	for table := range strings.SplitSeq(status, "\n\n") {
		if strings.HasPrefix(table, "Unit") {
			s.out.Output(table)
		}
	}
	return err
}

func (s *story) listSecrets(ctx context.Context) error {
	args := []string{"--namespace", modelName, "get", "secrets"}
	s.out.Command(append([]string{"kubectl"}, args...)...)
	out, err := s.Cluster.Kubectl(ctx, args...)
	if err == nil && out == "" {
		out = fmt.Sprintf("No resources found in %s namespace.", modelName) // kubectl says this on stderr
	}
	s.out.Output(out)
	return err
}

// visit shows a request through Traefik once it gives the wanted page.
func (s *story) visit(ctx context.Context, url, want string) (rig.Page, error) {
	page, err := s.Traefik.Site(host).Await(ctx, url, s.ca, want)
	if err == nil {
		s.out.Checked("GET %s → %s", url, page)
	}
	return page, err
}

// Command demo tells gateway-tls's main story on this machine: deploy, relate,
// serve HTTPS, remove the relation, relate again. The charms, the Kubernetes
// API server and the gateway are real; minijuju stands in for Juju.
//
// Run it with `make demo`, which builds what it needs.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/gateway-tls/gateway-tls/tests/cluster"
	"github.com/gateway-tls/gateway-tls/tests/playground/stage"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	began := time.Now()
	out := stage.NewScreen(os.Stdout)
	err := run(ctx, out)
	interrupted := ctx.Err() != nil
	stop()

	switch {
	case interrupted:
		out.Chapter("Interrupted. Every server is stopped.")
		os.Exit(130)
	case err != nil:
		fmt.Fprintln(os.Stderr, "\nThe demo failed:", err)
		os.Exit(1)
	}
	out.Chapter("Done in %.0f s. Every server is stopped.", time.Since(began).Seconds())
}

func run(ctx context.Context, out stage.Screen) error {
	servers, model, err := stage.Start(ctx, out, modelName, cluster.GatewayAPI)
	if err != nil {
		return err
	}
	defer servers.Stop()
	if servers.Traefik == nil {
		out.Note("A stand-in accepts the Gateway, and the handshake is checked on the Secret's contents.")
	}
	s := &story{Stage: servers, out: out, model: model}
	for _, scene := range []func(context.Context) error{s.deploy, s.relate, s.removeRelation, s.relateAgain} {
		if err := scene(ctx); err != nil {
			return fmt.Errorf("%w\n\n%s", err, s.model.Report(ctx))
		}
	}
	return nil
}

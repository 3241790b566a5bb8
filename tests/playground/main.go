// Command playground opens a shell in which juju, kubectl and curl reach the
// demo's servers. It reads commands from a pipe too, and then exits with their
// status. Leaving the shell stops everything.
//
// Run it with `make playground`, which builds what it needs.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/gateway-tls/gateway-tls/tests/cluster"
	"github.com/gateway-tls/gateway-tls/tests/playground/stage"
)

const suggestions = `juju deploy ./dist/gateway-tls_amd64.charm --trust --config csr-domain-name=shop.example \
    --config gateway-kind=gateway-api --config gateway-class=traefik
juju deploy ./dist/hello_amd64.charm
juju integrate hello:ingress gateway-tls:ingress
curl -fs --retry 180 --retry-delay 1 --retry-all-errors http://shop.example/playground-hello/
juju status --relations
kubectl --namespace playground get gateways,httproutes`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// Standard output is left to the user's commands.
	out := stage.NewScreen(os.Stderr)
	status, err := run(ctx, out)
	interrupted := ctx.Err() != nil
	stop()

	switch {
	case interrupted:
		status = 130
	case err != nil:
		fmt.Fprintln(os.Stderr, "\nThe playground failed:", err)
		os.Exit(1)
	}
	out.Chapter("Every server is stopped.")
	os.Exit(status)
}

func run(ctx context.Context, out stage.Screen) (status int, err error) {
	servers, _, err := stage.Start(ctx, out, "playground", cluster.GatewayAPI, cluster.Istio)
	if err != nil {
		return 0, err
	}
	defer servers.Stop()
	sh, err := newShell(servers)
	if err != nil {
		return 0, err
	}
	defer sh.close()

	if stage.IsTerminal(os.Stdin) {
		out.Chapter("Try this, or follow docs/how-to/first-site.md")
		out.Output(suggestions)
		out.Chapter("Type exit to stop every server and delete this directory.")
		out.Note("curl sends every host's ports 80 and 443 to Traefik. $CHECKOUT is the repository.")
		return 0, sh.interact(ctx)
	}
	err = sh.run(ctx, os.Stdin, os.Stdout, os.Stderr)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return exit.ExitCode(), nil
	}
	return 0, err
}

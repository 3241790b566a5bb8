// Command certmanager runs cert-manager's own CA issuer, approver and issuer
// controllers against the cluster that KUBECONFIG names, for the tests of
// tls-issuer. cert-manager's webhook does not run, so nothing validates
// objects beyond their CRDs.
//
// It is a module of its own because it takes minutes to compile and brings
// dependencies that nothing else needs.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/cert-manager/cert-manager/pkg/controller"
	"github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/approver"
	"github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/ca"
	"github.com/cert-manager/cert-manager/pkg/controller/clusterissuers"
	"github.com/cert-manager/cert-manager/pkg/controller/issuers"
	_ "github.com/cert-manager/cert-manager/pkg/issuer/ca" // sets up Issuers of type CA
	"golang.org/x/sync/errgroup"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	factory, err := controller.NewContextFactory(ctx, controller.ContextOptions{
		Kubeconfig:    os.Getenv("KUBECONFIG"),
		IssuerOptions: controller.IssuerOptions{ClusterResourceNamespace: "cert-manager"},
	})
	if err != nil {
		return fmt.Errorf("cannot reach the cluster: %w", err)
	}
	shared, err := factory.Build()
	if err != nil {
		return fmt.Errorf("cannot build clients: %w", err)
	}
	for _, name := range []string{issuers.ControllerName, clusterissuers.ControllerName, approver.ControllerName, ca.CRControllerName} {
		c, err := controller.Known()[name](factory)
		if err != nil {
			return fmt.Errorf("cannot build controller %s: %w", name, err)
		}
		group.Go(func() error { return c.Run(1, ctx) })
	}
	// Informers start last: each controller has asked for its own by now.
	shared.SharedInformerFactory.Start(ctx.Done())
	shared.KubeSharedInformerFactory.Start(ctx.Done())
	return group.Wait()
}

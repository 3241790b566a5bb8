//go:build istio

package istio

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	corev1 "k8s.io/api/core/v1"

	"github.com/gateway-tls/gateway-tls/tests/cluster"
	"github.com/gateway-tls/gateway-tls/tests/rig"
)

const istioNamespace = "istio-system"

// istiod is a running control plane. A cluster can have only one at a time.
type istiod struct {
	*rig.Process
	cluster               *cluster.Cluster
	scratch               *rig.Scratch
	grpcPort, webhookPort int
	// roots is what istiod had published in the cluster when it became ready.
	roots string
}

// startIstiod starts istiod with the given settings. If cacerts is not empty,
// it is the folder where the Secret of that name would be mounted.
func startIstiod(ctx context.Context, c *cluster.Cluster, cacerts string, settings ...string) (*istiod, error) {
	program, err := rig.Program("istiod")
	if err != nil {
		return nil, errors.New("istiod is missing; run `make test-istio` at the top of the checkout")
	}
	ports, err := rig.ReservePorts(3)
	if err != nil {
		return nil, err
	}
	scratch, err := rig.NewScratch("istiod")
	if err != nil {
		return nil, err
	}
	d := &istiod{cluster: c, scratch: scratch, grpcPort: ports[0], webhookPort: ports[1]}
	// Each of these addresses defaults to every interface, and istiod ignores a
	// flag that it does not know.
	cmd := exec.Command(program, "discovery", "--kubeconfig", c.Kubeconfig, "--namespace", istioNamespace, "--profile=false",
		"--secureGRPCAddr", rig.Address(d.grpcPort), "--httpsAddr", rig.Address(d.webhookPort), "--httpAddr", rig.Address(ports[2]),
		"--grpcAddr", rig.Address(0), "--monitoringAddr", rig.Address(0), "--ctrlz_address", rig.Loopback, "--ctrlz_port", "0")
	cmd.Dir = scratch.Dir
	cmd.Env = append([]string{
		"POD_NAME=istiod", "POD_NAMESPACE=" + istioNamespace, "REVISION=default", "CLOUD_PLATFORM=none",
		"ROOT_CA_DIR=" + cmp.Or(cacerts, scratch.Dir), "VALIDATION_WEBHOOK_CONFIG_NAME=", "INJECTION_WEBHOOK_CONFIG_NAME=",
	}, settings...)
	if d.Process, err = rig.Start(cmd, scratch.Dir); err != nil {
		scratch.Remove()
		return nil, err
	}
	err = d.Await(ctx, func(ctx context.Context) (err error) {
		if err := cluster.Answers("http://" + rig.Address(ports[2]) + "/ready")(ctx); err != nil {
			return err
		}
		d.roots, err = d.publishedRoots(ctx)
		return err
	})
	if err != nil {
		d.stop()
		return nil, err
	}
	return d, nil
}

func (d *istiod) stop() {
	d.Stop()
	d.scratch.Remove()
}

func (d *istiod) wholeLog() (string, error) {
	logs, err := filepath.Glob(filepath.Join(d.scratch.Dir, "*.log"))
	if len(logs) != 1 {
		return "", errors.Join(fmt.Errorf("istiod has the logs %q", logs), err)
	}
	log, err := os.ReadFile(logs[0])
	return string(log), err
}

// logged returns an error unless istiod has logged a text.
func (d *istiod) logged(text string) error {
	log, err := d.wholeLog()
	if !strings.Contains(log, text) {
		return errors.Join(fmt.Errorf("istiod has not logged %q", text), err)
	}
	return nil
}

// publishedRoots returns the roots that istiod tells workloads to trust.
func (d *istiod) publishedRoots(ctx context.Context) (string, error) {
	var published corev1.ConfigMap
	err := d.cluster.Get(ctx, "/api/v1/namespaces/"+istioNamespace+"/configmaps/istio-ca-root-cert", &published)
	return published.Data["root-cert.pem"], err
}

// serviceAccountToken returns the token with which a pod proves itself to istiod.
func serviceAccountToken(ctx context.Context, c *cluster.Cluster, namespace, account string) (string, error) {
	token, err := c.Kubectl(ctx, "--namespace", namespace, "create", "token", account, "--audience=istio-ca", "--duration=24h")
	return strings.TrimSpace(token), err
}

// call connects as a workload does, trusting the published roots, and runs f.
func (d *istiod) call(ctx context.Context, token string, f func(context.Context, *grpc.ClientConn) error) error {
	published, err := d.publishedRoots(ctx)
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(published))
	conn, err := grpc.NewClient("passthrough:///"+rig.Address(d.grpcPort), grpc.WithNoProxy(),
		grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{RootCAs: roots, ServerName: "istiod." + istioNamespace + ".svc"})))
	if err != nil {
		return err
	}
	defer conn.Close()
	return f(metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token, "clusterid", "Kubernetes"), conn)
}

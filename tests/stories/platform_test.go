package stories

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/tests/cluster"
	"github.com/gateway-tls/gateway-tls/tests/jujucli"
	"github.com/gateway-tls/gateway-tls/tests/rig"
	"github.com/gateway-tls/gateway-tls/tests/rig/need"
)

// platform is all that differs between this machine and MicroK8s.
type platform struct {
	ctx        context.Context
	kubectl    string
	kubectlEnv []string
	patience   time.Duration // for one command
	workdir    string        // "" for a temporary one
	vars       []string
	webApp     *webApp // only in the web application's story

	// juju returns the client for one story.
	juju func(testing.TB) *jujucli.Client
	// gateway returns the real gateway and the options that make gateway-tls use it.
	gateway func(context.Context, *story) (rig.Site, []string, error)
	// backend puts a server that answers "APP got PATH" behind APP's Service.
	backend func(ctx context.Context, s *story, app string, port int) error
	// pod adds one that is ready and does nothing. It is nil where there is no cluster.
	pod func(ctx context.Context, s *story, name string, labels map[string]string) error
	// accept stands in for a Gateway API controller. It is nil where there is a real one.
	accept func(ctx context.Context, model string) error
	// sweep removes what a failed story may have left outside its model.
	sweep func(context.Context, *story) error
}

func newLocal(t *testing.T, crds ...cluster.CRDs) *platform {
	c, err := cluster.Start(t.Context(), crds...)
	require.NoError(t, err)
	t.Cleanup(c.Stop)
	kubectl, err := rig.Program("kubectl")
	require.NoError(t, err)

	return &platform{
		ctx:        t.Context(),
		juju:       func(t testing.TB) *jujucli.Client { return need.Minijuju(t, c.Kubeconfig) },
		kubectl:    kubectl,
		kubectlEnv: []string{"KUBECONFIG=" + c.Kubeconfig, "HOME=" + t.TempDir()},
		patience:   rig.Patience,
		gateway: func(_ context.Context, s *story) (rig.Site, []string, error) {
			traefik := need.Traefik(s.t, c, s.model.Name)
			return traefik.Site(""), traefik.CharmConfig(), nil
		},
		backend: func(ctx context.Context, s *story, app string, port int) error {
			return c.StartBackend(ctx, s.model.Name, app, port)
		},
		pod: func(ctx context.Context, s *story, name string, labels map[string]string) error {
			return c.AddPod(ctx, s.model.Name, name, labels)
		},
		accept: c.AcceptGateways,
		sweep:  func(context.Context, *story) error { return nil }, // the whole cluster goes
	}
}

func newMicroK8s(t *testing.T) *platform {
	juju, err := jujucli.Real()
	require.NoError(t, err)
	kubectl, err := exec.LookPath("kubectl")
	require.NoError(t, err)
	root, err := rig.Root()
	require.NoError(t, err)
	// The juju snap cannot read /tmp, so the stories' files go in the checkout.
	workdir := filepath.Join(root, ".build", "stories")
	require.NoError(t, os.RemoveAll(workdir))
	require.NoError(t, os.MkdirAll(workdir, 0o700))
	// Ctrl-C fails the stories, which then remove their models.
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt)
	t.Cleanup(stop)

	return &platform{
		ctx:        ctx,
		juju:       func(testing.TB) *jujucli.Client { return juju },
		kubectl:    kubectl,
		kubectlEnv: os.Environ(),
		patience:   15 * time.Minute,
		workdir:    workdir,
		gateway:    istioGateway,
		backend:    sidecarBackend,
		pod:        idlePod,
		sweep: func(ctx context.Context, s *story) error {
			_, err := s.kubectlOutput(ctx, "delete", ownedKinds, "--all-namespaces", "--selector", s.owned())
			return err
		},
	}
}

func istioGateway(ctx context.Context, s *story) (rig.Site, []string, error) {
	const namespace, service = "istio-system", "istio-ingressgateway"
	address, err := s.kubectlOutput(ctx, "get", "service", service, "--namespace", namespace,
		"--output", "jsonpath={.status.loadBalancer.ingress[0].ip}")
	site := rig.Site{Address: strings.TrimSpace(address), HTTPPort: 80, HTTPSPort: 443}
	return site, []string{"gateway-namespace=" + namespace, "gateway-service-name=" + service}, err
}

func idlePod(ctx context.Context, s *story, name string, labels map[string]string) error {
	args := []string{"run", name, "--image=python:3-alpine"}
	var pairs []string
	for key, value := range labels {
		pairs = append(pairs, key+"="+value)
	}
	_, err := s.kubectlOutput(ctx, append(args, "--labels="+strings.Join(pairs, ","), "--", "sleep", "86400")...)
	return err
}

const echoServer = `
import http.server, sys
class Echo(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f"{sys.argv[1]} got {self.path}".encode())
http.server.ThreadingHTTPServer(("", int(sys.argv[2])), Echo).serve_forever()
`

// sidecarBackend adds a container to the application's pod, which is the only
// one that the Service made by Juju selects.
func sidecarBackend(ctx context.Context, s *story, app string, port int) error {
	_, err := s.kubectlOutput(ctx, "debug", app+"-0", "--image=python:3-alpine", "--", "python3", "-c", echoServer, app, fmt.Sprint(port))
	if err == nil {
		_, err = s.kubectlOutput(ctx, "patch", "service", app, "--patch", fmt.Sprintf(`{"spec":{"ports":[{"name":"http","port":%d}]}}`, port))
	}
	return err
}

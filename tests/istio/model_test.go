//go:build istio

package istio

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gateway-tls/gateway-tls/charm/gateway"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// backendPort is the port of every application's Service.
const backendPort = 8080

// model is gateway-tls in a namespace of its own in the shared cluster, with a
// gateway pod of its own.
type model struct {
	jujuModel
	gateway      *jujutest.Application
	installation installation
	pod          pod
	// endpoints is the EndpointSlice last written for istiod's Service.
	endpoints string
}

// newModel deploys gateway-tls for an installation, with further options.
func newModel(t *testing.T, in installation, config jujutest.Config) *model {
	t.Helper()
	name := newModelName()
	require.NoError(t, createNamespace(t.Context(), shared, name))
	m := &model{jujuModel: newJujuModel(t, name, shared.Kubeconfig, jujutest.Options{}), installation: in}
	options := m.install()
	options["api-timeout"] = rig.APITimeout
	maps.Copy(options, config)
	m.gateway = m.deploy("gateway-tls", os.DirFS("../.."), gateway.New(kube.FromEnvironment), options)
	return m
}

// onEach runs a test in parallel for each of the installations.
func onEach(t *testing.T, installations []installation, test func(*testing.T, installation)) {
	for _, in := range installations {
		t.Run(in.name, func(t *testing.T) {
			t.Parallel()
			test(t, in)
		})
	}
}

// configure changes options of gateway-tls, and runs the hooks that follow.
func (m *model) configure(config jujutest.Config) {
	m.t.Helper()
	require.NoError(m.t, m.gateway.Configure(config))
	m.settle()
}

// fire runs a hook of gateway-tls, whatever status it leads to.
func (m *model) fire(hook string) {
	m.t.Helper()
	_, err := m.gateway.Leader().Fire(m.t.Context(), jujutest.Hook(hook))
	require.NoError(m.t, err)
}

// apply applies YAML documents, formatted as by fmt.Sprintf, as an administrator.
func (m *model) apply(format string, args ...any) {
	m.t.Helper()
	require.NoError(m.t, shared.Apply(m.t.Context(), fmt.Sprintf(format, args...)))
}

// kubectl runs kubectl in the model's namespace.
func (m *model) kubectl(args ...string) string {
	m.t.Helper()
	out, err := shared.Kubectl(m.t.Context(), append([]string{"--namespace", m.Name()}, args...)...)
	require.NoError(m.t, err)
	return strings.TrimSpace(out)
}

// addBackend makes the Service that Juju would for an application.
func (m *model) addBackend(name string) {
	m.t.Helper()
	require.NoError(m.t, shared.Create(m.t.Context(), "/api/v1/namespaces/"+m.Name()+"/services", corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Name: "http", Port: backendPort}}},
	}))
}

// deployBackend deploys an application that has a Service and the given
// endpoints, as in "requires: {ingress: ingress}". Its code may be nil.
func (m *model) deployBackend(name, endpoints string, code juju.Charm) *jujutest.Application {
	m.t.Helper()
	m.addBackend(name)
	return m.deploy(name, jujutest.Inline("{name: "+name+", summary: s, description: d, "+endpoints+"}"), code, nil)
}

// deployApplication relates an application over ingress, and returns the prefix
// that it is routed at and that is stripped from its requests.
func (m *model) deployApplication(name string) (prefix string) {
	m.t.Helper()
	m.deployBackend(name, "requires: {ingress: ingress}", func(ctx context.Context, h *juju.Hook) error {
		_, err := ingress.Requirer{Endpoint: "ingress"}.Ask(ctx, h, ingress.Options{Port: backendPort, StripPrefix: true})
		return err
	})
	m.integrate(name, "gateway-tls:ingress")
	m.settle()
	return "/" + m.Name() + "-" + name
}

// deployLogin relates the application "login" over ingress-auth.
func (m *model) deployLogin() {
	m.t.Helper()
	login := m.deployBackend("login", "requires: {ingress-auth: ingress-auth}", nil)
	data := juju.Databag{"_supported_versions": "[v1]", "data": fmt.Sprintf("{service: login, port: %d}", backendPort)}
	require.NoError(m.t, m.integrate("login", "gateway-tls:ingress-auth").SetAppData(login, data))
	m.settle()
}

// deployIssuer relates a tls-issuer, and returns its root.
func (m *model) deployIssuer(name string, config jujutest.Config) (root string) {
	m.t.Helper()
	app := m.deployTLSIssuer(name, config)
	m.integrate("gateway-tls:certificates", name)
	return m.rootOf(app)
}

// await waits until gateway-tls has a status whose message matches.
func (m *model) await(level, message string) {
	m.t.Helper()
	reminded := time.Now()
	eventually(m.t, func(ctx context.Context) error {
		if m.istiodDeploys() && time.Since(reminded) > 20*time.Second {
			m.remindIstiod()
			reminded = time.Now()
		}
		return errors.Join(m.followIstiod(ctx), m.checkStatus(ctx, m.gateway, level, message))
	})
}

// remindIstiod has istiod write its statuses again. It never repeats a write that
// failed or that a newer version of the object overtook, until the next change.
func (m *model) remindIstiod() {
	m.t.Helper()
	m.kubectl("annotate", "gateways.gateway.networking.k8s.io,httproutes", "--all", "--overwrite", "reminder="+rand.Text())
}

// awaitProxy runs the hooks that are ready, waits until the configuration that
// istiod sends the gateway's pod passes check, and returns it.
func (m *model) awaitProxy(check func(proxy) error) (p proxy) {
	m.t.Helper()
	m.settle()
	eventually(m.t, func(ctx context.Context) (err error) {
		if err := m.followIstiod(ctx); err != nil {
			return err
		}
		if p, err = sharedIstiod.readProxy(ctx, m.pod); err != nil {
			return err
		}
		if p.service, err = m.service(ctx); err != nil {
			return err
		}
		if err := check(p); err != nil {
			return fmt.Errorf("%w; gateway-tls is %q", err, m.gateway.Leader().Info().Status)
		}
		return nil
	})
	return p
}

// expect waits until a GET of a URL leads to want, as [proxy.get] words it.
func (m *model) expect(url, want string) proxy {
	m.t.Helper()
	return m.awaitProxy(func(p proxy) error {
		if got := p.get(url); got != want {
			return fmt.Errorf("%s leads to %q, want %q", url, got, want)
		}
		return nil
	})
}

// expectChecked waits until just the listeners on these ports of the pod lead
// to a backend, each behind ext_authz. With no ports, the gateway is closed.
func (m *model) expectChecked(ports ...int) {
	m.t.Helper()
	m.awaitProxy(func(p proxy) error {
		checked, unchecked := p.routedPorts()
		if len(unchecked) > 0 || !slices.Equal(slices.Sorted(slices.Values(checked)), slices.Sorted(slices.Values(ports))) {
			return fmt.Errorf("ports %v are routed behind ext_authz and %v without it, want %v and none", checked, unchecked, ports)
		}
		return nil
	})
}

// handshake waits until a client that trusts only root can verify host, and
// returns the certificate that it gets.
func (m *model) handshake(host, root string) (leaf *x509.Certificate) {
	m.t.Helper()
	m.awaitProxy(func(p proxy) (err error) {
		leaf, err = p.handshake(m.t.Context(), host, root)
		return err
	})
	return leaf
}

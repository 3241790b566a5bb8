//go:build istio

package istio

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync/atomic"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/tests/cluster"
)

// The cluster has no kubelet and no controller manager, so this file writes the
// Pods and endpoints that they would.

// installation is one way in which an Istio gateway's pods get into a cluster.
type installation struct {
	name    string
	service string
	// ports is as for [model.applyService].
	ports []string
	// ownNamespace puts the pods in a namespace other than the model's.
	ownNamespace bool
}

var (
	canonical = installation{name: "Canonical", service: "istio-ingressgateway-workload", ports: []string{"80:8080", "443:8443"}}
	istioctl  = installation{name: "istioctl", service: "istio-ingressgateway", ports: []string{"15021:15021", "80:8080", "443:8443"}, ownNamespace: true}
	helm      = installation{name: "Helm", service: "istio-ingress", ports: []string{"15021:15021", "80:80", "443:443"}, ownNamespace: true}
	// gatewayAPI is gateway-class=istio, for which istiod makes the Service and
	// a Deployment of the same name.
	gatewayAPI = installation{name: "Gateway API", service: "istio-gateway-istio"}
)

const (
	podName = "gateway"
	// publicAddress is that of every gateway's load balancer. Nothing dials it,
	// nor a pod's address.
	publicAddress = "192.0.2.10"
)

// pod is what istiod needs to know the gateway's pod.
type pod struct{ namespace, ip, token string }

var podCount atomic.Uint32

func newPodIP() string {
	n := podCount.Add(1)
	return netip.AddrFrom4([4]byte{10, 1, byte(n >> 8), byte(n)}).String()
}

const accountManifest = `
{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: %[1]q, name: gateway}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: %[1]q, name: gateway}
rules: [{apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: %[1]q, name: gateway}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gateway}
subjects: [{kind: ServiceAccount, name: gateway}]
`

// install sets up the gateway's pod and Service, and returns the options that
// lead the charm to them.
func (m *model) install() jujutest.Config {
	m.t.Helper()
	m.pod = pod{namespace: m.Name(), ip: newPodIP()}
	if m.istiodDeploys() {
		return jujutest.Config{"gateway-kind": "gateway-api", "gateway-class": "istio"}
	}
	// A Gateway selects pods in every namespace, so each test has its own label.
	config := jujutest.Config{"gateway-selector": "test=" + m.Name(), "gateway-service-name": m.installation.service}
	if m.installation.ownNamespace {
		m.pod.namespace += "-ingress"
		config["gateway-namespace"] = m.pod.namespace
		require.NoError(m.t, createNamespace(m.t.Context(), shared, m.pod.namespace))
	}
	m.apply(accountManifest, m.pod.namespace)
	m.applyService(m.installation.service, m.installation.ports...)
	require.NoError(m.t, m.startPod(m.t.Context(), "gateway", map[string]string{"test": m.Name()}))
	return config
}

func (m *model) istiodDeploys() bool { return len(m.installation.ports) == 0 }

const serviceManifest = `
apiVersion: v1
kind: Service
metadata: {namespace: %q, name: %q}
spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, selector: {test: %q}, ports: [%s]}
`

// applyService puts a Service in front of the gateway's pod. Each port is
// written as "443:8443": the one that clients dial, and then the pod's.
func (m *model) applyService(name string, ports ...string) {
	m.t.Helper()
	var entries []string
	for _, mapping := range ports {
		port, target, _ := strings.Cut(mapping, ":")
		entries = append(entries, fmt.Sprintf("{name: port-%s, port: %[1]s, targetPort: %s}", port, target))
	}
	m.apply(serviceManifest, m.pod.namespace, name, m.Name(), strings.Join(entries, ", "))
	require.NoError(m.t, m.assignAddress(m.t.Context(), name))
}

func (m *model) assignAddress(ctx context.Context, service string) error {
	return m.patchStatus(ctx, "service/"+service, `{"loadBalancer": {"ingress": [{"ip": %q}]}}`, publicAddress)
}

func (m *model) patchStatus(ctx context.Context, object, format string, args ...any) error {
	_, err := shared.Kubectl(ctx, "--namespace", m.pod.namespace, "patch", object, "--subresource=status", "--type=merge",
		"--patch", `{"status": `+fmt.Sprintf(format, args...)+`}`)
	return err
}

const podManifest = `
apiVersion: v1
kind: Pod
metadata: {namespace: %q, name: %q, labels: %s}
spec: {serviceAccountName: %q, containers: [{name: istio-proxy, image: none}]}
`

func (m *model) startPod(ctx context.Context, account string, labels map[string]string) (err error) {
	encoded, _ := json.Marshal(labels) // cannot fail
	if err := shared.Apply(ctx, fmt.Sprintf(podManifest, m.pod.namespace, podName, encoded, account)); err != nil {
		return err
	}
	const running = `{"phase": "Running", "podIP": %[1]q, "podIPs": [{"ip": %[1]q}], "conditions": [{"type": "Ready", "status": "True"}]}`
	if err := m.patchStatus(ctx, "pod/"+podName, running, m.pod.ip); err != nil {
		return err
	}
	m.pod.token, err = serviceAccountToken(ctx, shared, m.pod.namespace, account)
	return err
}

func (m *model) service(ctx context.Context) (service corev1.Service, err error) {
	err = shared.Get(ctx, "/api/v1/namespaces/"+m.pod.namespace+"/services/"+m.installation.service, &service)
	return service, err
}

// podTemplate returns the template in the Deployment that istiod has made.
func (m *model) podTemplate(ctx context.Context) (corev1.PodTemplateSpec, error) {
	var deployment struct {
		Spec struct{ Template corev1.PodTemplateSpec }
	}
	err := shared.Get(ctx, "/apis/apps/v1/namespaces/"+m.pod.namespace+"/deployments/"+m.installation.service, &deployment)
	return deployment.Spec.Template, err
}

const endpointsManifest = `
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {namespace: %[1]q, name: %[2]q, labels: {kubernetes.io/service-name: %[2]q}}
addressType: IPv4
ports: [%[3]s]
endpoints: [{addresses: [%[4]q], conditions: {ready: true}, targetRef: {kind: Pod, namespace: %[1]q, name: %[5]q}}]
`

// followIstiod gives the Deployment and Service that istiod has made, if any, a
// pod, an address and endpoints.
func (m *model) followIstiod(ctx context.Context) error {
	if !m.istiodDeploys() {
		return nil
	}
	service, serviceErr := m.service(ctx)
	template, templateErr := m.podTemplate(ctx)
	err := errors.Join(serviceErr, templateErr)
	switch {
	case errors.Is(err, cluster.ErrNotFound):
		return nil
	case err != nil:
		return err
	case m.pod.token == "":
		err = errors.Join(m.assignAddress(ctx, service.Name), m.startPod(ctx, template.Spec.ServiceAccountName, template.Labels))
	}
	var ports []string
	for _, port := range service.Spec.Ports {
		ports = append(ports, fmt.Sprintf("{name: %q, port: %d}", port.Name, port.TargetPort.IntValue()))
	}
	endpoints := fmt.Sprintf(endpointsManifest, m.pod.namespace, service.Name, strings.Join(ports, ", "), m.pod.ip, podName)
	if err != nil || endpoints == m.endpoints {
		return err
	}
	if err := shared.Apply(ctx, endpoints); err != nil {
		return err
	}
	m.endpoints = endpoints
	return nil
}

package cluster

import (
	"context"
	"strconv"

	"github.com/gateway-tls/gateway-tls/tests/rig"
)

const gatewayClass = `
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: traefik}
spec: {controllerName: traefik.io/gateway-controller}
`

// Traefik is a real Traefik that serves the Gateways of one namespace.
type Traefik struct {
	*rig.Process
	// HTTPPort and HTTPSPort are the ports that a Gateway's listeners must use.
	HTTPPort, HTTPSPort int
}

// StartTraefik starts a Traefik for the GatewayClass "traefik". The cluster
// needs the GatewayAPI CRDs. Gateways get the loopback address in their status.
func (c *Cluster) StartTraefik(ctx context.Context, namespace string, flags ...string) (*Traefik, error) {
	ports, err := rig.ReservePorts(3)
	if err != nil {
		return nil, err
	}
	if err := c.Apply(ctx, gatewayClass); err != nil {
		return nil, err
	}
	process, err := c.serve("traefik", append(traefikFlags(rig.Loopback, ports[0], ports[1], ports[2], namespace), flags...)...)
	if err != nil {
		return nil, err
	}
	traefik := &Traefik{Process: process, HTTPPort: ports[0], HTTPSPort: ports[1]}
	return traefik, process.Await(ctx, Answers("http://"+rig.Address(ports[2])+"/ping"))
}

// traefikFlags configures a Traefik for the namespaces, or with none for all.
func traefikFlags(statusAddress string, httpPort, httpsPort, pingPort int, namespaces ...string) []string {
	flags := []string{
		"--global.checkNewVersion=false", "--global.sendAnonymousUsage=false",
		"--entryPoints.http.address=" + rig.Address(httpPort),
		"--entryPoints.https.address=" + rig.Address(httpsPort),
		"--entryPoints.traefik.address=" + rig.Address(pingPort), "--ping",
		"--providers.providersThrottleDuration=100ms",
		"--providers.kubernetesGateway.statusAddress.ip=" + statusAddress,
		"--log.level=INFO", "--log.noColor",
	}
	for _, namespace := range namespaces {
		flags = append(flags, "--providers.kubernetesGateway.namespaces="+namespace)
	}
	return flags
}

// CharmConfig returns the options, as key=value, that point gateway-tls at
// this Traefik.
func (t *Traefik) CharmConfig() []string {
	return []string{
		"gateway-kind=gateway-api",
		"gateway-class=traefik",
		"http-port=" + strconv.Itoa(t.HTTPPort),
		"https-port=" + strconv.Itoa(t.HTTPSPort),
	}
}

// Site returns the site that this Traefik serves under a host name.
func (t *Traefik) Site(host string) rig.Site {
	return rig.Site{Host: host, Address: rig.Loopback, HTTPPort: t.HTTPPort, HTTPSPort: t.HTTPSPort}
}

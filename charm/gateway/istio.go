package gateway

import (
	"fmt"
	"net/http"

	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// These mirror the fields used of Istio's Gateway and VirtualService, whose own
// Go types would double the size of the charm.
type (
	istioGatewaySpec struct {
		Selector map[string]string `json:"selector"`
		Servers  []istioServer     `json:"servers"`
	}
	istioServer struct {
		Port  istioPort `json:"port"`
		Bind  string    `json:"bind,omitempty"`
		Hosts []string  `json:"hosts"`
		TLS   *istioTLS `json:"tls,omitempty"`
	}
	istioPort struct {
		Name     string `json:"name"`
		Number   int32  `json:"number"`
		Protocol string `json:"protocol"`
	}
	istioTLS struct {
		HTTPSRedirect  bool   `json:"httpsRedirect,omitempty"`
		Mode           string `json:"mode"`
		CredentialName string `json:"credentialName"`
	}

	virtualServiceSpec struct {
		Gateways []string         `json:"gateways"`
		Hosts    []string         `json:"hosts"`
		HTTP     []istioHTTPRoute `json:"http"`
	}
	istioHTTPRoute struct {
		Match    []istioMatch   `json:"match,omitempty"`
		Redirect *istioRedirect `json:"redirect,omitempty"`
		Rewrite  *istioRewrite  `json:"rewrite,omitempty"`
		Route    []istioBackend `json:"route,omitempty"`
	}
	istioMatch struct {
		URI istioURI `json:"uri"`
	}
	istioURI struct {
		Exact  string `json:"exact,omitempty"`
		Prefix string `json:"prefix,omitempty"`
	}
	istioRedirect struct {
		Scheme       string `json:"scheme"`
		Port         int32  `json:"port"`
		RedirectCode int    `json:"redirectCode"`
	}
	istioRewrite struct {
		URI string `json:"uri"`
	}
	istioBackend struct {
		Destination struct {
			Host string `json:"host"`
			Port struct {
				Number int `json:"number"`
			} `json:"port"`
		} `json:"destination"`
	}
)

// specified is an object that consists of a spec.
type specified[T any] struct {
	Spec T `json:"spec"`
}

func withSpec[T any](spec T) specified[T] { return specified[T]{spec} }

// specOf gives the zero spec for an object that is absent or of another shape.
func specOf[T any](object kube.Object) T {
	var decoded specified[T]
	if object.Decode(&decoded) != nil {
		return *new(T)
	}
	return decoded.Spec
}

func istioSpec(gateway kube.Object) istioGatewaySpec { return specOf[istioGatewaySpec](gateway) }

// redirectPortName is the name of the redirecting Gateway's only port.
const redirectPortName = "http-redirect"

func (s istioGatewaySpec) onlyRedirects() bool {
	return len(s.Servers) == 1 && s.Servers[0].Port.Name == redirectPortName
}

func (s istioGatewaySpec) ports() (ports []int32) {
	for _, server := range s.Servers {
		ports = append(ports, server.Port.Number)
	}
	return ports
}

func routedServers(l layout, on listeners) (servers []istioServer) {
	if on.http {
		servers = append(servers, istioServer{Port: istioPort{"http", l.HTTPPort, "HTTP"}, Hosts: []string{"*"}})
	}
	if on.https {
		servers = append(servers, istioServer{
			Port: istioPort{"https", l.HTTPSPort, "HTTPS"}, Hosts: []string{"*"},
			TLS: &istioTLS{Mode: "SIMPLE", CredentialName: l.secretName()},
		})
	}
	return servers
}

func redirectServer(l layout) istioServer {
	return istioServer{Port: istioPort{redirectPortName, l.HTTPPort, "HTTP"}, Hosts: []string{"*"}}
}

// istioGateways returns the Gateway that routes attach to and, for a redirect,
// a second one with its VirtualService. Istio's own httpsRedirect is a 301,
// which browsers would keep after the certificate has gone.
func istioGateways(e entrance, on listeners) (all objects) {
	l := e.layout
	if on.closed {
		return nil
	}
	gateway := func(name string, servers ...istioServer) kube.Object {
		return record(l, on, istioGatewayKind.New(l.Namespace, name, withSpec(istioGatewaySpec{l.Selector, servers})))
	}
	if on.open() {
		all = append(all, gateway(l.Name, routedServers(l, on)...))
	}
	if on.redirect {
		name := l.Name + redirectSuffix
		redirect := &istioRedirect{Scheme: "https", Port: e.publicPort(l.HTTPSPort), RedirectCode: http.StatusFound}
		all = append(all, gateway(name, redirectServer(l)), virtualService(l, name, name, istioHTTPRoute{Redirect: redirect}))
	}
	return all
}

func istioRoute(l layout, name string, route ingress.Route) kube.Object {
	var backend istioBackend
	backend.Destination.Host = serviceHost(route.Service, route.Namespace)
	backend.Destination.Port.Number = route.Port
	rule := istioHTTPRoute{
		Match:   []istioMatch{{istioURI{Prefix: route.Prefix}}},
		Rewrite: &istioRewrite{route.Rewrite},
		Route:   []istioBackend{backend},
	}
	if route.Form.IsTraefik() {
		// Istio's prefixes are plain text: /model-app would also take
		// /model-app2, and stripping it would leave //path.
		rule.Match = []istioMatch{{istioURI{Exact: route.Prefix}}, {istioURI{Prefix: route.Prefix + "/"}}}
		if route.Rewrite == route.Prefix {
			rule.Rewrite = nil
		}
	}
	return virtualService(l, name, l.Name, rule)
}

func virtualService(l layout, name, gateway string, rule istioHTTPRoute) kube.Object {
	return virtualServiceKind.New(l.Namespace, name, withSpec(virtualServiceSpec{
		Gateways: []string{l.Namespace + "/" + gateway}, Hosts: []string{"*"}, HTTP: []istioHTTPRoute{rule},
	}))
}

func serviceHost(service, namespace string) string {
	return fmt.Sprintf("%s.%s.svc.cluster.local", service, namespace)
}

package ingress

import (
	"cmp"

	"github.com/gateway-tls/gateway-tls/lib/internal/sdi"
)

func kubeflowVersions() sdi.Versions { return sdi.Versions{2, 1} }

// decodeKubeflow returns the zero Route until the requirer has sent its data.
// Version 1 need not name a namespace, and then means the provider's.
func decodeKubeflow(theirs map[string]string, ownModel string) (Route, error) {
	version, data, err := kubeflowVersions().Read(theirs)
	if len(data) == 0 {
		return Route{}, err
	}
	service, serviceErr := data.Text("service")
	namespace, namespaceErr := data.Text("namespace")
	port, portErr := data.Port()
	prefix, prefixErr := data.Text("prefix")
	rewrite, rewriteErr := data.Text("rewrite")
	route := Route{
		Form:    KubeflowV2,
		Service: service, Namespace: namespace, Port: port, Scheme: HTTP,
		Prefix: prefix, Rewrite: cmp.Or(rewrite, prefix),
	}
	if version == 1 {
		route.Form, route.Namespace = KubeflowV1, cmp.Or(namespace, ownModel)
	}
	return route, cmp.Or(serviceErr, namespaceErr, portErr, prefixErr, rewriteErr, route.validate())
}

// encodeKubeflow returns data that suits both versions: the schema of version
// 1 allows the namespace that version 2 requires.
func encodeKubeflow(r Route) (string, error) {
	return sdi.Encode(struct {
		Namespace string `yaml:"namespace"`
		Port      int    `yaml:"port"`
		Prefix    string `yaml:"prefix"`
		Rewrite   string `yaml:"rewrite"`
		Service   string `yaml:"service"`
	}{r.Namespace, r.Port, r.Prefix, r.Rewrite, r.Service})
}

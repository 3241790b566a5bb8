package kube

import (
	"cmp"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Cluster finds the API server for a hook, and the namespace of its model. A
// charm's main passes [FromEnvironment]; a test passes its own.
type Cluster func(h *juju.Hook) (config *rest.Config, namespace string, err error)

const namespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

// FromEnvironment is the [Cluster] named by KUBECONFIG, or else the one that
// the pod runs in.
func FromEnvironment(h *juju.Hook) (*rest.Config, string, error) {
	if paths := h.Getenv("KUBECONFIG"); paths != "" {
		rules := &clientcmd.ClientConfigLoadingRules{Precedence: filepath.SplitList(paths)}
		loaded, err := rules.Load()
		if err != nil {
			return nil, "", err
		}
		config, err := clientcmd.NewDefaultClientConfig(*loaded, &clientcmd.ConfigOverrides{}).ClientConfig()
		return config, h.Model.Name, err
	}
	config, err := rest.InClusterConfig()
	if err != nil {
		return nil, "", err
	}
	// A model's http-proxy setting must not capture traffic to its own cluster.
	config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	// The controller model's namespace is not its name.
	mounted, _ := os.ReadFile(namespaceFile)
	return config, cmp.Or(strings.TrimSpace(string(mounted)), h.Model.Name), nil
}

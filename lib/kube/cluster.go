package kube

import (
	"cmp"
	"errors"
	"fmt"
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
		config, err := loadKubeconfig(paths)
		if err != nil {
			return nil, "", fmt.Errorf("KUBECONFIG=%s: %w", paths, err)
		}
		return config, h.Model.Name, nil
	}
	// client-go looks at the process's environment, which in a test is not the hook's.
	if h.Getenv("KUBERNETES_SERVICE_HOST") == "" {
		return nil, "", errors.New("neither KUBERNETES_SERVICE_HOST nor KUBECONFIG is set")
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

func loadKubeconfig(paths string) (*rest.Config, error) {
	loaded, err := (&clientcmd.ClientConfigLoadingRules{Precedence: filepath.SplitList(paths)}).Load()
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewDefaultClientConfig(*loaded, &clientcmd.ConfigOverrides{}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no such file, or no current context in it")
	}
	return config, err
}
